"""What the Admin calls and the commands that make them really do."""

import getpass
import itertools
import json
import re
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from tests.cluster import Cluster, Maze, free_address, refusal, text_of
from tests.product import COMMAND, LOOPBACK, orbweave, until
from tests.web import Web, page


def stays_quiet(web, sites, since):
    """None of these sites is asked later than 2 s after `since`, while the others go on."""
    time.sleep(max(since + 2 - time.time(), 0))
    web.goes_on([site for site in web.sites if site not in sites], 3)
    assert not web.since(since + 2, sites)


def test_rules_take_effect_and_survive_a_restart(tmp_path):
    with Maze() as web, Cluster(tmp_path) as cluster:
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        web.goes_on()
        (blocked, slow, *_), paused = web.sites_of(0), web.sites_of(1)[0]
        done = cluster.command("block", "no domain", web.url(blocked, "/any"), "--reason", "ticket \x1b[2J")
        assert (done.returncode, done.stdout) == (1, f"{web.domain(blocked)} is blocked\n")
        assert done.stderr == "orbweave: 'no domain': not a URL or a domain name\n"
        cluster.call("Pause", "east", domain=web.domain(paused))
        cluster.call("SetDomain", "west", domain=web.domain(slow), delay="0.8s")
        stays_quiet(web, [blocked, paused], changed_at := time.time())
        assert cluster.call("GetHost", host=web.domain(blocked)).state == "waits: blocked by an operator"
        [line] = [line for line in cluster.events("east", "admin") if line["method"] == "Block"]
        assert line["by"].startswith(f"{getpass.getuser()} at 127.") and line["reason"].startswith("ticket")

        cluster.call("Pause")
        cluster.wait_for(lambda one: not one.leases, "east", "west")
        cluster.stop("east", "west")
        cluster.start("east", "west")
        count = len(web.requests)
        cluster.wait_for(lambda one: one.pools and one.state == "paused by an operator", "east", "west")
        first = cluster.call("ListRules", page_size=3)
        rest = cluster.call("ListRules", page_token=first.next_page_token)
        domains = ["", *sorted(map(web.domain, (blocked, paused, slow)))]
        assert [rules.domain for rules in (*first.rules, *rest.rules)] == domains and not rest.next_page_token
        assert len(web.requests) == count
        cluster.call("Resume", "west")
        stays_quiet(web, [blocked, paused], changed_at)
        times = [request.began for request in web.since(changed_at + 2, [slow])]
        assert min(b - a for a, b in itertools.pairwise(times)) >= 0.8

        assert "no longer blocked" in cluster.command("block", "--undo", web.domain(blocked)).stdout
        cluster.call("Resume", domain=web.domain(paused))
        web.goes_on([blocked, paused], 1)


def answer(request):
    if request.path == "/robots.txt":
        return page(text="User-agent: *\nDisallow: /private", type="text/plain")
    if request.path == "/":
        return page("/a", "/private", *(f"/gone{n}" for n in range(request.site + 1)), text=text_of(request.url))
    if "if-none-match" in request.headers:
        return page(status=304)
    return page(text=text_of(request.url), ETag='"1"') if request.path == "/a" else None


@pytest.fixture(scope="module")
def web():
    with Web(answer, 5) as web:
        yield web


@pytest.fixture(scope="module")
def cluster(web, tmp_path_factory):
    general = {"metrics": free_address()}
    with Cluster(tmp_path_factory.mktemp("admin"), crawl={"delay": 0}, general=general) as cluster:
        cluster.settings["dispatchers"]["east"]["metrics"] = free_address()
        seeds = "\n".join([*map(web.url, range(5)), "not a seed"])
        done = cluster.start_all().command("seed", "--seeds", "-", input=seeds)
        assert done.stdout == "5 seeds added, 1 bad\n" and "line 6" in done.stderr
        until(lambda: cluster.call("GetStatus").total.pages == 25)
        cluster.wait_for(lambda one: not one.queued, "east", "west")
        yield cluster


@pytest.mark.parametrize("at", ["general", "east", "west"])
def test_any_node_says_what_became_of_a_url(web, cluster, at):
    info = cluster.call("GetUrl", at, url=web.url(1, "/a#part"))
    assert (info.standing, info.http_status, info.depth, info.found_on) == ("fetched", 200, 1, web.url(1))
    assert info.next_visit.seconds > info.fetched_at.seconds > 0 and info.warc_file.endswith(".warc.gz")
    assert info.dispatcher == cluster.call("GetOwner", at, url=web.url(1)).dispatcher
    assert "robots.txt" in cluster.call("GetUrl", at, url=web.url(1, "/private")).standing
    assert cluster.call("GetHost", at, host=web.url(1)).urls["failed: HTTP 404"] == 2
    assert "scope" in refusal(cluster.call, "GetUrl", at, url="https://unseeded.invalid/")


def test_block_says_what_it_covers(cluster):
    lines = cluster.command("block", "*.Shop.example.co.uk", "github.io").stdout.splitlines()
    assert lines[0] == "example.co.uk is blocked" and lines[1].startswith("github.io is blocked; it is a public suffix")


def test_hosts_come_in_pages(cluster):
    pages, token = [], ""
    while token or not pages:
        reply = cluster.call("ListHosts", order_by="errors", page_size=2, page_token=token)
        pages.append([host.urls for host in reply.hosts])
        token = reply.next_page_token
    assert pages == [[5, 4], [3, 2], [1]]


def test_status_codes(cluster):
    for method, request, code in [
        ("AddSeeds", {}, "INVALID_ARGUMENT"),
        ("AddSeeds", {"urls": ["x"] * 10_001}, "INVALID_ARGUMENT"),
        ("GetUrl", {}, "INVALID_ARGUMENT"),
        ("GetUrl", {"url": "ftp://unseeded.invalid/"}, "INVALID_ARGUMENT"),
        ("GetOwner", {"url": "\0" * 100_000}, "INVALID_ARGUMENT"),
        ("GetHost", {"host": "unseeded.invalid"}, "NOT_FOUND"),
        ("Refetch", {"url": "unseeded.invalid"}, "NOT_FOUND"),
        ("ListHosts", {"order_by": "size"}, "INVALID_ARGUMENT"),
        ("ListHosts", {"page_token": "x"}, "INVALID_ARGUMENT"),
        ("Block", {}, "INVALID_ARGUMENT"),
        ("Pause", {"domain": " "}, "INVALID_ARGUMENT"),
        ("SetDomain", {"domain": "a.invalid"}, "INVALID_ARGUMENT"),
        ("SetDomain", {"domain": "a.invalid", "delay": "-1s"}, "INVALID_ARGUMENT"),
        ("SetDomain", {"domain": "a.invalid", "delay": "315576000000s"}, "INVALID_ARGUMENT"),
        ("RefetchLost", {}, "INVALID_ARGUMENT"),
        ("MoveRange", {"first": "80", "last": "7f", "to": "west"}, "INVALID_ARGUMENT"),
        ("MoveRange", {"first": "0", "last": "f"}, "INVALID_ARGUMENT"),
        ("MoveRange", {"first": "0", "last": "f", "to": "nowhere"}, "NOT_FOUND"),
        ("PlaceDomain", {"domain": "a.invalid"}, "FAILED_PRECONDITION"),
        ("Drain", {"dispatcher": "east", "to": "east"}, "INVALID_ARGUMENT"),
        ("TakeOver", {"dispatcher": "east"}, "FAILED_PRECONDITION"),
        ("RemoveDispatcher", {"dispatcher": "east"}, "FAILED_PRECONDITION"),
    ]:
        for at in cluster.addresses:
            assert refusal(cluster.call, method, at, **request).startswith(code), (method, at)


def test_status_and_metrics_agree(cluster):
    total = json.loads(cluster.command("status", "--json").stdout)["total"]
    table = cluster.command("status").stdout
    assert re.search(rf"\ntotal +2 +0 +[\d.]+ +{total['pages']} .* 15 +0\n", table) and "15  failed: HTTP 404" in table
    tables = (cluster.settings["general"], cluster.settings["dispatchers"]["east"])
    whole, own = (httpx.get(f"http://{table['metrics']}/metrics", trust_env=False).text for table in tables)
    assert sum(map(float, re.findall(r"orbweave_pages_total\S+ (.*)", whole))) == int(total["pages"])
    assert 'orbweave_share{dispatcher="east"} 0.5' in own and "west" not in own
    documented = set(re.findall(r"orbweave_\w+", (Path(__file__).parents[2] / "docs/admin.md").read_text()))
    assert set(re.findall(r"# TYPE (orbweave_\w+)", whole)) == documented


def fetch_again(web, cluster, url):
    visits = cluster.call("Refetch", url=url).visits
    until(lambda: cluster.call("GetUrl", url=url).visits > visits)
    return [request for request in web.requests if request.url == url][-1]


def test_refetch_and_forget(web, cluster):
    url = web.url(2, "/a")
    assert "if-none-match" in fetch_again(web, cluster, url).headers
    cluster.call("Forget", url=url)
    assert refusal(cluster.call, "GetUrl", url=url).startswith("NOT_FOUND")
    cluster.call("AddSeeds", urls=[url])
    until(lambda: web.pages()[url] == 3 and cluster.call("GetUrl", url=url).standing == "fetched")


def test_an_unblocked_domain_is_archived_whole_again(web, cluster):
    domain = cluster.call("Block", domain=(url := web.url(3, "/a"))).domain
    cluster.command("pages", "remove", "--domain", domain, check=True)
    cluster.call("Unblock", domain=domain)
    fetch_again(web, cluster, url)
    assert cluster.command("pages", "get", url).stdout == text_of(url)
    assert "if-none-match" in fetch_again(web, cluster, url).headers


def test_a_running_crawl_is_administered_by_its_folder(tmp_path):
    out = ["--out", tmp_path]
    assert orbweave("status", *out).stderr == f"orbweave: {tmp_path} holds no crawl\n"
    with Maze(3) as web:
        words = ["crawl", *web.seeds[:2], *out, "--delay", "0.2", "--ip-delay", "0", *LOOPBACK]
        with subprocess.Popen([*COMMAND, *words], stdout=subprocess.PIPE, text=True) as crawl:
            try:
                web.goes_on([0, 1])
                watch = subprocess.Popen([*COMMAND, "status", "--watch", *out], stdout=subprocess.PIPE, text=True)
                assert watch.stdout.readline().startswith("cluster ")
                assert orbweave("seed", web.url(2), *out).stdout == "1 seed added\n"
                assert orbweave("block", web.domain(0), *out).returncode == 0
                stays_quiet(web, [0], time.time())
                assert f"blocked  {web.domain(0)}" in orbweave("status", *out).stdout
                web.growing = False
                assert "blocked by an operator" in crawl.communicate(timeout=60)[0]
            finally:
                crawl.terminate()
    assert "crawling" in watch.communicate(timeout=60)[0] and watch.returncode == crawl.returncode == 0
    assert orbweave("status", *out).stderr == f"orbweave: no crawl is running in {tmp_path}\n"
