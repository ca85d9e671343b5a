"""An imported JMeter plan loads no host that the user did not name or accept."""

import pytest
from harness import Target
from harness.importing import convert, replay, sent
from harness.jmeter_plan import csv, defaults, group, http, only_if, plan, server, user_parameters


@pytest.fixture
def original():
    with Target() as site:
        yield site


@pytest.fixture
def other():
    with Target() as site:
        yield site


def two_sites(original, other):
    return plan(
        group(server(original), http("/a"), http("${base}/b"), http("/c", port=other.port)),
        variables={"base": f"{original.url}/api"},
    )


def test_another_host_must_be_accepted_before_anything_is_sent(throng, target, original, other):
    scenario, result = convert(throng, "plan.jmx", two_sites(original, other))
    refused = throng("run", scenario, "-H", target.url)

    assert f"it also loads {other.url}" in result.stderr
    assert refused.code == 2 and f"-e ALLOW_HOSTS={other.url}" in refused.stderr
    assert target.count == other.count == 0

    replay(throng, scenario, "-H", target.url, "-e", f"ALLOW_HOSTS={other.url}")
    assert (target.paths, original.paths, other.paths) == (["/a", "/api/b"], [], ["/c"])


def test_other_hosts_can_be_accepted_at_import(throng, target, original, other):
    text = two_sites(original, other)
    replay(throng, convert(throng, "plan.jmx", text, "-H", target.url, "--third-party")[0])

    assert (target.paths, original.paths, other.paths) == (["/a", "/api/b"], [], ["/c"])


@pytest.mark.parametrize("sampler", [
    http("${url}"), http("http://127.0.0.1:${port}/x"), http("/x", port="${port}"),
], ids=["whole", "in the path", "in a field"])
def test_a_url_from_a_data_file_is_moved_or_refused(throng, target, original, other, sampler):
    rows = "".join(f"{site.url}/x,{site.port}\n" for site in (original, other))
    throng.write("urls.csv", "url,port\n" + rows)
    users = group(server(original), csv("urls.csv"), http("/"), sampler, loops=2)
    scenario, _ = convert(throng, "plan.jmx", plan(users))
    refused = replay(throng, scenario, "-H", target.url, code=3)

    assert "ALLOW_HOSTS" in refused.output
    assert (target.paths, original.count, other.count) == (["/", "/x", "/"], 0, 0)

    replay(throng, scenario, "-H", target.url, "-e", "ALLOW_HOSTS=all")
    assert (original.count, other.paths) == (0, ["/x"])


def test_a_variable_after_the_host_is_a_path(throng, target, original):
    users = group(user_parameters(["path"], ["/x"]), http(original.url + "${path}"))
    replay(throng, convert(throng, "plan.jmx", plan(users), "-H", target.url)[0])

    assert (target.paths, original.count) == (["/x"], 0)


def test_a_property_can_replace_a_base_url_that_has_a_path(throng, target, original):
    text = plan(group(http("${base}/x")), variables={"base": f"${{__P(base,{original.url}/v1)}}"})
    replay(throng, convert(throng, "plan.jmx", text)[0], "-e", f"base={target.url}/v2")

    assert (target.paths, original.count) == (["/v2/x"], 0)


def test_a_proxy_is_a_host_to_accept(throng, target, other):
    proxy = defaults(proxyHost="127.0.0.1", proxyPort=other.port)
    scenario, _ = convert(throng, "plan.jmx", plan(server(target), proxy, group(http("/x"))))

    assert throng("run", scenario).code == 2 and other.count == 0
    replay(throng, scenario, "-e", f"ALLOW_HOSTS={other.url}")
    assert sent(other) == [f"{target.url}/x"]


def test_a_host_that_is_set_later_in_the_plan_is_not_the_main_one(throng, target, other):
    away = only_if("${known}", *[http("/there", port="${port}")] * 2)
    learn = http("/", user_parameters(["known", "port"], ["true", other.port]))
    scenario, _ = convert(throng, "plan.jmx", plan(server(target), group(away, learn, loops=2)))
    replay(throng, scenario, "-e", f"ALLOW_HOSTS={other.url}")

    assert (target.count, other.count) == (2, 2)
