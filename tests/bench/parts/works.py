"""What the generators are timed on. A flow is a function of that name in each tool's script."""

from dataclasses import replace

from server import COOKIE_COUNTS, HEADER_COUNTS, MOST_HOPS
from tools import H2LOAD, H2LOAD_GRPC, K6, LOCUST, WRK, WRK_PREPARED, WRK_ENCODED, WRK_LUA, Work

# Seconds for 64 handshakes to finish, which nginx counts as connections from their start.
HANDSHAKES = 0.6

HEADLINE = [
    Work("small", "Small reply", "items", [WRK, WRK_LUA, K6, LOCUST]),
    Work("small-tls", "Small reply over TLS", "items", [WRK, K6], origin="tls", settle=HANDSHAKES),
    Work("small-connections", "Small reply, 10,000 connections", "items", [WRK],
         users=10000, connections=10000, settle=1),
    Work("page", "140 KB page, not read", "fetch", [WRK, K6], "/{file}", "page-140.html"),
    Work("page-tls", "100 KB page over TLS, not read", "fetch", [WRK, K6], "/{file}",
         "page-100.html", origin="tls", settle=HANDSHAKES),
    Work("download", "1 MB download, not read", "fetch", [WRK, K6], "/{file}", "blob-1000.bin"),
    Work("upload", "1 MB upload", "upload", [WRK_PREPARED, K6], "/upload", "blob-1000.bin"),
    Work("gzip", "Gzipped page, not read", "fetch", [WRK, K6], "/gz/{file}", "page-140.html.gz"),
    Work("gzip-regex", "Gzipped page, one regex", "regex", [K6], "/gz/{file}", "page-140.html.gz"),
    Work("select", "140 KB page, one CSS selector", "select", [K6], "/{file}", "page-140.html"),
    Work("json-field", "100 KB of JSON, one field", "field", [K6], "/{file}", "catalog-100.json"),
    Work("json-walk", "100 KB of JSON, every item walked", "walk", [K6], "/{file}",
         "catalog-100.json"),
    Work("json-post", "100 KB of JSON, encoded and posted", "encode", [K6], "/upload",
         "catalog-100.json"),
    Work("http2", "HTTP/2, 64 connections", "items", [H2LOAD], origin="h2c"),
    Work("http2-streams", "HTTP/2 over TLS, 4 connections of 64 streams", "items", [H2LOAD, K6],
         origin="h2", users=256, connections=4, streams=64),
    Work("websocket", "WebSocket echo", "websocket", [K6], "/echo", origin="ws"),
    Work("grpc", "Unary gRPC", "grpc", [H2LOAD_GRPC, K6], "/bench.Items/Echo", "item-1.grpc",
         origin="h2c"),
    Work("shop", "Shop flow: JSON login, cookie, token, parsed replies", "shop", [K6, LOCUST]),
]

CHARTED = ("small", "page", "download", "gzip-regex", "json-field", "json-walk", "upload",
           "http2-streams")


def sizes(small: int, large: int, work: Work) -> list[Work]:
    return [replace(work, name=f"{work.name}-{label}", family=work.name, size=size)
            for label, size in (("small", small), ("large", large))]


WIDE = [
    *sizes(2, 30, Work("reply", "{size} KB reply, not read", "fetch", [WRK, K6], "/{file}",
                       "page-{size}.html")),
    *sizes(20, 500, Work("chunked", "{size} KB in chunks of 8 KB, read", "read", [WRK_LUA, K6],
                         "/chunked/{file}", "page-{size}.html")),
    *sizes(8, 400, Work("brotli", "{size} KB page in brotli, read", "read", [K6], "/br/{file}",
                        "page-{size}.html.br")),
    *sizes(8, 400, Work("zstd", "{size} KB page in zstd, read", "read", [K6], "/zst/{file}",
                        "page-{size}.html.zst")),
    *sizes(*HEADER_COUNTS, Work("headers", "{size} more headers each way", "headers",
                                [WRK_PREPARED, K6], "/headers/{size}", "fields-{size}.txt")),
    *sizes(*COOKIE_COUNTS, Work("cookies", "{size} cookies, set and sent back", "cookies", [K6])),
    *sizes(1, MOST_HOPS, Work("redirects", "Redirects, {size} in a row", "fetch", [K6],
                              "/hops/{size}")),
    *sizes(20, 1500, Work("urls", "Whole URLs with a query of {size:,} bytes", "urls",
                          [WRK_LUA, K6])),
    Work("batch-small", "16 users, batches of 4", "batch", [WRK, K6], size=4, users=16,
         family="batch"),
    Work("batch-large", "4 users, batches of 50", "batch", [WRK, K6], size=50, users=4,
         connections=200, family="batch"),
    *sizes(5, 200, Work("form", "Form of {size} fields", "form", [WRK_ENCODED, K6], "/upload",
                        "fields-{size}.txt")),
    *sizes(10, 2000, Work("multipart", "Multipart with a file of {size:,} KB", "multipart",
                          [WRK_ENCODED, K6], "/upload", "blob-{size}.bin")),
    *sizes(3, 100, Work("steps", "{size} steps, each after the last", "steps", [K6])),
    *sizes(100, 100_000, Work("data", "A row posted from a CSV file of {size:,}", "data", [K6],
                              "/upload", "accounts-{size}.csv")),
    *sizes(2, 500, Work("samples", "`--samples` with {size} request names", "items", [K6],
                        samples=True)),
    Work("handshakes", "A new TLS connection for each request", "items", [WRK], origin="tls",
         connections=0, env={"CLOSE": 1}),
    Work("curl-small", "libcurl engine, small reply", "items", [K6], options=["--engine", "curl"],
         family="curl"),
    Work("curl-large", "libcurl engine, 140 KB page, not read", "fetch", [K6], "/{file}",
         "page-140.html", options=["--engine", "curl"], family="curl"),
]

POOLED = Work("growth", "64 users, 100 names", "items", [], size=100, env={"POOL": 64}, settle=1)
GROWTH = [
    POOLED,
    replace(POOLED, title="640 users", users=640),
    replace(POOLED, title="1,000 names", size=1000),
    replace(POOLED, title="Ten times as far into the run", settle=10),
]
