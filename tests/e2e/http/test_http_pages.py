"""Reading replies as text, pages and XML, and sending their forms."""

import email
import json
import random
from urllib.parse import parse_qsl

import html5lib
import pytest

from harness import Reply
from harness.http_support import failures

pytest_plugins = ["harness.http_support"]

HTML = {"Content-Type": "text/html"}
TEXTS = """
    local function texts(elements)
      local all = {}
      for i, element in ipairs(elements) do all[i] = element.text end
      return table.concat(all, " ")
    end
"""


def test_text_follows_the_declared_charset(play, target):
    cases = {
        "latin": ("application/json; charset=iso-8859-1", "Zürich €", "cp1252"),
        "quoted": ('application/json;Charset="Shift_JIS"', "東京", "shift_jis"),
        "marked": ("application/json", "Zürich", "utf-16"),
        "plain": ("application/json", "Zürich", "utf-8-sig"),
        "unknown": ("application/json; charset=nonsense", "Zürich", "utf-8"),
    }
    script = ""
    for name, (kind, city, codec) in cases.items():
        text = json.dumps({"city": city}, ensure_ascii=False)
        target.route(f"/{name}", body=text.encode(codec), headers={"Content-Type": kind})
        script += f"""r = u:get("/{name}"); same(r:json("city"), "{city}")
            same(r:json().city, "{city}"); same(r:match(': "(.*)"'), "{city}")
            same(r.text, '{text}'); same(#r.body, {len(text.encode(codec))})\n"""
    target.route("/meta", headers=HTML, body="<meta charset=koi8-r><p>Москва".encode("koi8-r"))
    target.route("/xml", headers={"Content-Type": "text/xml"},
                 body="<?xml version='1.0' encoding='ISO-8859-2'?><a>Łódź</a>".encode("latin2"))
    target.route("/broken", body=b"a\xff", headers={"Content-Type": "text/plain; charset=euc-jp"})
    target.route("/binary", body=b"\xff\xfe\x01", headers={"Content-Type": "image/png"})
    result = play(f"""local r; {script}
        same(u:get("/meta"):select("p")[1].text, "Москва")
        same(u:get("/xml"):xpath("string(/a)"), "Łódź")
        same(u:get("/broken").text, "a\ufffd")
        same(u:get("/binary").text, "\\255\\254\\1")
    """, target.url)
    assert result.code == 0


def test_selectors_find_what_a_browser_finds(play_auto, target):
    target.route("/", headers=HTML, body="""
        <ul id=list class="menu  main"><li class=a lang=en-GB>1<li data-x="it's">2<li class="a b">3
        <b>!</b><li title='x,y' ID="a:b">4</ul><P>5</P><p></p><input checked value="&lt;&#x41;">
        <template><li>no</template><script>"<li>no"</script>""".replace("\n        <b>", "<b>"))
    cases = {
        "li": "1 2 3! 4", "UL > LI.a": "1 3!", "#list .a.b b": "!", ".menu.main > b": "",
        "li + .b, b, li:first-child": "1 3! !", ".a ~ li": "2 3! 4", "[lang|=en]": "1",
        "[data-x=\"it's\"]": "2", "[title='x,y']": "4", r"#a\:b": "4", r"#\61 \:b": "4",
        "[class~=b]": "3!", "[class^='a ']": "3!", "[lang$=GB]": "1", "[lang*=gb i]": "1",
        "[lang^='']": "", "li:nth-child(2)": "2", "li:nth-child(odd)": "1 3!",
        "li:nth-child(-n + 2)": "1 2", "li:nth-last-child(2n+1)": "2 4", "li:last-child": "4",
        "li:nth-child(3n-2)": "1 4", "li:nth-child(0)": "", "p:first-of-type": "5",
        "li :only-child": "!", "li:not(.a, #list > :last-child)": "2", "li:has(> b)": "3!",
        "li:has(+ li b)": "2", "li:contains('!')": "3!", ":is(p, b):not(:empty)": "! 5",
    }
    checks = "\n".join(f'same(texts(r:select([==[{selector}]==])), "{wanted}")'
                       for selector, wanted in cases.items())
    play_auto(TEXTS + f"""local r = u:get("/")
        {checks}
        u:get("/other"):select("p")
        local input = r:select(":checked")[1]
        same(input.tag, "input"); same(input.attrs.value, "<A"); same(input.attrs.checked, "")
        same(texts(r:xpath("//li[@class]/@class")), "a a b"); same(r:xpath("count(//li)"), 4)
    """, target.url)


def test_a_wrong_selector_or_xpath_is_a_script_error_with_its_place(play_auto, target):
    play_auto("""local r = u:get("/")
        local function refused(method, text, wanted)
          local _, message = pcall(r[method], r, text)
          assert(message:find(":%d+: ") and message:find(wanted, 1, true), message)
        end
        refused("select", "a[href", 'selector "a[href": expected "=" at character 7')
        refused("select", "a:hover", "expected a known pseudo-class at character 3")
        refused("select", "a >", "expected a selector at character 4")
        refused("form", "", "expected a selector")
        refused("select", (":not("):rep(20), "fewer brackets")
        refused("select", nil, "a selector must be a string, got nil")
        refused("xpath", "//a[", 'XPath "//a[": it is not valid XPath 1.0')
        refused("xpath", "upper-case(/)", "a function that XPath 1.0 does not have")
    """, target.url)


def sloppy_page(rng, depth=0):
    """Valid HTML that leaves out what it may."""
    def inner():
        return sloppy_page(rng, depth + 1) if depth < 3 else "x"

    def end(tag):
        return rng.choice(["", f"</{tag}>"])

    words = ["a &amp; b", "&copy 1", "&notit; &colon;&#150;&#x1F600;", "1 < 2", "é\r\nè", "&nope;"]
    pieces = [
        lambda: f"<p>{rng.choice(words)}<B class=k>b</b>{end('p')}<hr>",
        lambda: f"<div title='{rng.choice(words)}' title=2 @click = go>{inner()}</DIV >",
        lambda: f"<ul><li>{inner()}{end('li')}<li><p>2{end('li')}</ul>",
        lambda: f"<dl><dt>t{end('dt')}<dd>{inner()}{end('dd')}</dl>",
        lambda: f"<table><tr><td>{inner()}{end('td')}<th>h{end('tr')}<tr><td>2<tfoot><td>f</table>",
        lambda: "<select><optgroup label=a><option>1<option selected>2<optgroup><option>3</select>",
        lambda: "<a href=/x?a=1&copy=2&amp;b><span>s</span></a><img src=a/><br/><input required>",
        lambda: "<textarea><b>&lt;</textarea><script>if (a<b) '</div>&amp;'</script><!-- <p> -->",
        lambda: '<svg><title>t</title><path d="M0"/><g><circle r=1 /></g></svg>',
        lambda: "<video><source src=a><track></video><pre> p</pre><h1>1</h1></span>",
    ]
    return "".join(rng.choice(pieces)() for _ in range(rng.randint(1, 3)))


def test_pages_are_parsed_as_html5lib_parses_them(play_auto, target):
    rng = random.Random(1)
    pages = [rng.choice(["", "<html lang=en><head>"]) + "<title>a<b</title>"
             + rng.choice(["", "</head><body id=b>"]) + sloppy_page(rng) for _ in range(60)]
    target.route("/page", lambda request: Reply(
        body="<!doctype html>" + pages[int(request.query["n"])], headers=HTML))
    play_auto("""for n = 0, 59 do
        u:post("/found", { json = u:get("/page?n=" .. n):select("*") }) end""", target.url)
    for page, found in zip(pages, target.requests_to("/found"), strict=True):
        tree = html5lib.parse("<!doctype html>" + page, namespaceHTMLElements=False)
        for element in tree.iter():
            element.text = element.text if isinstance(element.tag, str) else None
        assert found.json() == [
            {"tag": element.tag.rpartition("}")[2], "attrs": element.attrib,
             "text": "".join(element.itertext())}
            for element in tree.iter() if isinstance(element.tag, str)], page


def test_xpath_reads_xml_with_namespaces(play_auto, target):
    target.route("/", headers={"Content-Type": "application/soap+xml"}, body="""
        <s:Envelope xmlns:s="urn:s"><s:Body><Cart xmlns="urn:c" s:id="7">
        <Item>a &amp; b</Item><Item><![CDATA[<c>]]></Item></Cart></s:Body></s:Envelope>""")
    result = play_auto(TEXTS + """local r = u:get("/")
        same(texts(r:xpath("/s:Envelope/s:Body/Cart/Item")), "a & b <c>")
        same(r:select("Cart")[1].attrs["s:id"], "7"); same(#r:xpath("//absent:Item"), 0)
        same(r:xpath("count(//Item) = 2"), true); same(r:xpath("/*")[1].tag, "s:Envelope")
    """, target.url)
    assert result.code == 0


@pytest.mark.parametrize("kind, body, message", [
    ("text/xml", "<a><b></a>", "the body is not XML"),
    ("text/xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "note.txt">]><a>&e;</a>', "declares entities"),
    ("text/html", "<i>" * 2_000_001, "over 2000000 elements"),
], ids=["broken", "entities", "huge"])
def test_a_body_that_cannot_be_queried_fails_its_request(play_auto, target, kind, body, message):
    target.route("/", headers={"Content-Type": kind}, body=body)
    result = play_auto('u:get("/"):xpath("/a"); u:get("/after")', target.url,
                       files={"note.txt": "note"})
    assert (failures(result), target.paths) == ({"/": "check"}, ["/"])
    assert message in result.summary["errors"][0]["message"]


FORMS = """<base href="/app/"><form action="find?old=1"><input name=q value="a b"></form>
<form id=order method=POST action="save#top">
  <input type=hidden name=token value="a&amp;b"><input name=title><input value=nameless>
  <input type=checkbox name=tag value=1 checked><input type=checkbox name=gift>
  <input type=checkbox name=tag value=2 checked><input name=off value=1 disabled>
  <input type=radio name=size value=s><input type=radio name=size value=m checked>
  <fieldset disabled><input name=locked></fieldset><input name=elsewhere form=other>
  <select name=first><option disabled>0<option> one  1 <option>2</select>
  <select name=chosen><optgroup><option>1</optgroup><optgroup><option value=b selected></select>
  <select name=many multiple><option selected>x<option>y<option selected>z</select>
  <textarea name=note>\nline 1\nline 2</textarea><input type=reset name=reset>
  <button name=do value=save>Save</button><button name=do value=drop formaction=drop></button>
  <input type=submit name=again value="Save and go on">
</form><input form=order name=outside value=1>
<form class=upload method=post enctype=multipart/form-data><input name=title value=t>
  <input type=file name=photo><input type=file name=unused></form>"""


def test_a_form_is_sent_as_a_browser_sends_it(play, target):
    target.route("/page", headers=HTML, body=FORMS)
    result = play(f"""local r = u:get("/page")
        local form = r:form("#order")
        same(form.action, "{target.url}/app/save"); same(form.method, "POST")
        same(form.fields.token, "a&b"); same(form.fields.tag[2], "2"); same(r:form("#none"), nil)
        same(r:form("[name=gift]").action, form.action); same(r:resolve("mailto:a"), nil)
        same(u:submit(form).status, 200)
        u:submit(form, {{ title = "é", gift = true, tag = false, again = true, extra = 1 }})
        u:submit(form, {{ ["do"] = "drop" }}, {{ name = "drop", headers = {{ referer = "x" }} }})
        u:submit(r:form(), {{ page = 2 }})
        u:submit(r:form(".upload"), {{ photo = throng.file("a.png") }})
    """, target.url, files={"a.png": b"\x89\n"})
    _, plain, changed, dropped, search, upload = target.requests
    middle = "size=m&first=one%201&chosen=b&many=x&many=z&note=line%201%0D%0Aline%202"
    assert plain.body.decode() == f"token=a%26b&title=&tag=1&tag=2&{middle}&do=save&outside=1"
    assert changed.body.decode() == (f"token=a%26b&title=%C3%A9&gift=on&{middle}"
                                     "&again=Save%20and%20go%20on&outside=1&extra=1")
    assert (plain.headers["referer"], plain.headers["origin"]) == (f"{target.url}/page", target.url)
    assert (dropped.path, dropped.form["do"], dropped.headers["referer"]) == (
        "/app/drop", "drop", "x")
    assert (search.method, search.target) == ("GET", "/app/find?q=a%20b&page=2")
    parts = email.message_from_bytes(
        f"Content-Type: {upload.headers['content-type']}\r\n\r\n".encode() + upload.body)
    assert [(part.get_filename(), part.get_payload(decode=True)) for part in parts.get_payload()] \
        == [(None, b"t"), ("a.png", b"\x89\n"), ("", b"")]
    assert (upload.path, result.code, result.row("drop")["count"]) == ("/page", 0, 1)


def test_a_box_is_ticked_beside_a_hidden_field_of_its_name(play_auto, target):
    target.route("/", headers=HTML, body="""<form method=post>
        <input type=hidden name=a value=0><input type=checkbox name=a value=1>
        <input type=checkbox name=b value=true checked><input type=hidden name=b value=false>""")
    play_auto("""local form = u:get("/"):form()
        u:submit(form, { a = true, b = false })
        u:submit(form, { a = false, b = true })
        u:submit(form)""", target.url)
    assert [request.body for request in target.requests[1:]] == [
        b"a=0&a=1&b=false", b"a=0&b=true&b=false", b"a=0&b=true&b=false"]


def test_a_form_takes_no_credentials_to_a_host_that_only_its_page_names(play_auto, target):
    other = f"http://localhost:{target.port}"
    target.route("/", headers=HTML,
                 body=f"<form action=/own></form><form id=far action={other}/far>")
    target.route("/away", status=302, headers={"Location": f"{other}/"})
    play_auto(f"""u.headers.authorization = "secret"
        local page = u:get("/")
        u:submit(page:form())
        u:submit(page:form("#far"))
        u:submit(page:form("#far"), nil, {{ headers = {{ AUTHORIZATION = "given" }} }})
        u:submit(u:get("/away"):form())
        u:submit(u:get("{other}/"):form())""", target.url)
    assert [(request.path, request.headers.get("authorization")) for request in target.requests
            if request.path in ("/own", "/far")] == [
        ("/own", "secret"), ("/far", None), ("/far", "given"), ("/own", None), ("/own", "secret")]


def test_what_a_browser_would_not_send_is_refused_until_the_form_is_changed(play_auto, target):
    target.route("/", headers=HTML,
                 body='<form method=post action="javascript:void(0)"><input type=file name=photo>')
    result = play_auto("""local form = u:get("/"):form()
        local function refuses(words)
          local _, problem = pcall(u.submit, u, form, { photo = "bytes" })
          assert(problem:find(words, 1, true), problem)
        end
        refuses('sent to "javascript:void(0)"')
        form.action = "/photos"
        refuses("would not send the file photo")
        form.enctype = "multipart/form-data"
        u:submit(form, { photo = "bytes" })""", target.url)
    assert (result.code, [request.path for request in target.requests]) == (0, ["/", "/photos"])


def test_a_form_is_sent_in_the_charset_of_its_page(play_auto, target):
    target.route("/", headers={"Content-Type": "text/html; charset=iso-8859-1"},
                 body="<form method=post><input name=city value=Zürich></form>".encode("latin-1"))
    play_auto('u:submit(u:get("/"):form(), { more = "é東" })', target.url)
    assert parse_qsl(target.requests[1].body.decode(), encoding="latin-1") == [
        ("city", "Zürich"), ("more", "é&#26481;")]


def test_a_form_that_a_failed_reply_lacks_is_no_script_error(play_auto, target):
    target.route("/", status=503)
    result = play_auto('u:submit(u:get("/"):form())', target.url)
    assert (result.code, target.count) == (1, 1)
