"""Files that are served, uploaded or read as data. A file's name says what it holds, and is the
seed of its content: page-140.html.gz is a page of 140 KB, gzipped."""

import gzip
import itertools
import json
import random
import re
import struct
from collections.abc import Callable, Iterator
from functools import partial

import brotli
import zstandard

KB = 1000
VOCABULARY = 4000
LETTERS = "eeeeeeetttttaaaaaooooiiiinnnnsssshhhrrrddlllccuummwffggyppbvk"


class Prose:
    """Made-up words, of which a few are common and most are rare, as in a real language."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._words = ["".join(rng.choices(LETTERS, k=rng.randint(2, 3 + rank.bit_length() // 2)))
                       for rank in range(VOCABULARY)]
        self._weights = list(itertools.accumulate(1 / (rank + 1) for rank in range(VOCABULARY)))

    def __call__(self, count: int, between: str = " ") -> str:
        return between.join(self._rng.choices(self._words, cum_weights=self._weights, k=count))


def fill(pieces: Iterator[str], length: int) -> list[str]:
    """As many pieces as fit."""
    taken = []
    while (length := length - len(piece := next(pieces))) >= 0:
        taken.append(piece)
    return taken


def page(rng: random.Random, kilobytes: int) -> bytes:
    """HTML that gzip shrinks to a third. The form that scripts look for is at its end."""
    words = Prose(rng)
    head = f'<!doctype html>\n<html lang="en"><head><title>{words(4)}</title></head><body>\n'
    foot = (f'<form method="post"><input name="csrf" value="{rng.randbytes(16).hex()}"></form>\n'
            "</body></html>\n")
    cards = (f'<article class="card card-{words(1)}" data-id="{rng.randrange(10**6)}">\n'
             f'  <img src="/media/{rng.randbytes(8).hex()}.jpg" alt="{words(3)}" loading="lazy">\n'
             f'  <h2><a href="/products/{words(3, "-")}">{words(4).title()}</a></h2>\n'
             f"  <p>{words(rng.randint(25, 75)).capitalize()}.</p>\n"
             f'  <input name="count" value="1"><span class="price">{rng.uniform(1, 500):.2f}</span>'
             "\n</article>\n" for _ in itertools.count())
    room = kilobytes * KB - len(head) - len(foot)
    return (head + "".join(fill(cards, room)).ljust(room) + foot).encode()


def catalog(rng: random.Random, kilobytes: int) -> bytes:
    words = Prose(rng)
    items = (json.dumps({
        "id": number, "sku": rng.randbytes(6).hex(), "name": words(3).title(),
        "description": f'{words(rng.randint(6, 16))} "{words(1)}"', "tags": words(3).split(),
        "price": round(rng.uniform(1, 500), 2), "in_stock": rng.random() < 0.8, "discount": None,
        "seller": {"id": rng.randrange(10**5), "name": words(2), "stars": rng.randint(1, 5)},
    }, separators=(",", ":")) + "," for number in itertools.count(1))
    taken = fill(items, kilobytes * KB)
    return f'{{"items":[{"".join(taken)[:-1]}],"total":{len(taken)}}}'.encode()


def fields(rng: random.Random, count: int) -> bytes:
    """Lines of NAME=VALUE, for headers and forms."""
    words = Prose(rng)
    return "".join(f"x-{words(1)}-{n}={words(rng.randint(1, 6))}\n" for n in range(count)).encode()


def accounts(rng: random.Random, count: int) -> bytes:
    names = Prose(rng)(997).split()
    lines = (f"{names[n % 997]}{n},{names[n % 991]}.{n}@example.test,{rng.getrandbits(64):x},"
             f'"{n % 200} {names[n % 983]} Road, {names[n % 977]}"\n' for n in range(count))
    return ("user,email,code,address\n" + "".join(lines)).encode()


def blob(rng: random.Random, kilobytes: int) -> bytes:
    return rng.randbytes(kilobytes * KB)


def item(rng: random.Random, number: int) -> bytes:
    """The gRPC message that the scripts send."""
    message = b"\x08%c\x12\x06Item 1\x19%s" % (number, struct.pack("<d", 1.5))
    return struct.pack(">BI", 0, len(message)) + message


KINDS = {maker.__name__: maker for maker in (page, catalog, fields, accounts, blob, item)}

# The levels at which servers compress as they send.
COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    "gz": partial(gzip.compress, compresslevel=6, mtime=0),
    "br": partial(brotli.compress, quality=5),
    "zst": partial(zstandard.compress, level=3),
}


def generate(name: str) -> bytes:
    match = re.fullmatch(r"(\w+)-(\d+)\.\w+\.?(\w*)", name)
    assert match, f"{name} is not KIND-SIZE.TYPE[.COMPRESSION]"
    kind, size, compression = match.groups()
    return COMPRESSORS[compression](KINDS[kind](random.Random(f"{kind}-{size}"), int(size)))
