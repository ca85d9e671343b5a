"""`throng report`: a saved summary as HTML."""

import html
import json
import re

import pytest


@pytest.fixture
def summary(run, target):
    return run(f"{target.url}/page", "--iterations", 3, "--summary", "saved.json").summary


def embedded_summary(page):
    return json.loads(re.search(r'<script id="summary"[^>]*>([^<]*)</script>', page)[1])


def test_the_report_holds_the_summary_and_reads_without_scripts(throng, summary, tmp_path):
    name = "</script><!--<h1>&amp;"
    summary["scenario"]["name"] = summary["requests"][0]["name"] = name
    throng.write("saved.json", json.dumps(summary).encode())

    assert "wrote saved.html" in throng("report", "saved.json").stderr
    page = (tmp_path / "saved.html").read_text()
    assert name not in page
    assert embedded_summary(page)["requests"][0]["name"] == name
    assert html.unescape(re.search("<h1>([^<]*)</h1>", page)[1]).startswith(f"PASS: {name}")
    assert name in html.unescape(re.search("<pre>([^<]*)</pre>", page)[1])

    assert throng("report", "saved.json", "-o", "-").stdout == page
    assert throng("report", "saved.json", "--html", "other.html").code == 0
    assert (tmp_path / "other.html").read_text() == page


def test_bad_input_or_output_is_one_error_and_nothing_is_lost(throng, summary, tmp_path):
    saved = (tmp_path / "saved.json").read_bytes()
    throng.write("cut.json", saved[:len(saved) // 2])
    throng.write("newer.json", json.dumps(summary | {"format": 2}).encode())
    throng.write("odd.json", json.dumps(summary | {"requests": 5}).encode())
    for arguments, cause in [
        (["missing.json"], "missing.json"),
        (["cut.json"], "cut.json"),
        (["newer.json"], "format 2"),
        (["odd.json"], "requests"),
        (["saved.json", "-o", "./saved.json"], "the summary itself"),
        (["saved.json", "-o", "nowhere/report.html"], "nowhere/report.html"),
    ]:
        result = throng("report", *arguments)
        assert result.code == 2 and cause in result.stderr, result
        assert len(result.stderr.splitlines()) == 1
    assert (tmp_path / "saved.json").read_bytes() == saved
    assert list(tmp_path.glob("*.html")) == []
