"""Bad input, hosts that make us wait, and a network that goes away."""

import base64
import gzip
import os
import signal
import threading
from pathlib import Path

import plyvel

from dispatcher.frontier.outage import Outage
from dispatcher.store import keys
from tests.e2e.crawls import Crawl, crawl, in_namespace, mapped, paths
from tests.product import archived, orbweave, until
from tests.web import Web, page


def refusal(run):
    (line,) = run.stderr.splitlines()
    return line


def test_a_wrong_command_gets_one_line_and_makes_no_folder(tmp_path):
    (tmp_path / "bad.toml").write_text("[crawl]\ndealy = 1\n")
    for words, status, message in (
        (["--max-deph", 1], 2, "unknown flag --max-deph; the nearest is --max-depth"),
        (["localhost", "--delay", "soon"], 1, "bad value 'soon' for --delay"),
        (["--config", "bad.toml"], 1, "unknown key crawl.dealy; the nearest is delay"),
        (["--seeds", "absent.txt"], 1, "absent.txt: No such file"),
        ([], 1, "holds no crawl to resume"),
    ):
        done = orbweave("crawl", "--out", "out", *words, cwd=tmp_path)
        assert done.returncode == status and message in refusal(done)
    assert not (tmp_path / "out").exists()


def test_a_bad_seed_is_named_and_the_others_run(tmp_path):
    with mapped({"/a": page(), "/b": page()}) as web:
        (seeds := tmp_path / "seeds.txt").write_text(f"{web.url(0, '/b')}\nftp://me:hunter2@example.org/\n")
        repeats = [web.url(0, "/a")] * 20_000  # more than the pipe to a child holds
        run = crawl(tmp_path / "out", "two words", *repeats, "--seeds", seeds, "--max-pages-per-domain", 10**12)
    assert paths(web) == ["/a", "/b"]
    first, second = run.stderr.splitlines()
    assert "bad seed two words" in first and "line 2: ftp://me:REMOVED@example.org/" in second
    assert "hunter2" not in (tmp_path / "out/logs/bad-seeds.txt").read_text()


def test_a_private_address_is_opened_by_the_flag_or_the_command_line_alone(tmp_path):
    with mapped(pages := {}, sites=2) as web:
        pages["/"] = page(text=f"<img src={web.url(1, '/i.png')}>")
        (seeds := tmp_path / "seeds.txt").write_text(web.url())
        run = crawl(tmp_path / "out", "--seeds", seeds, "--delay", 0, defaults=(), status=1)
        assert "no seed could be fetched: private address" in refusal(run)
        assert "--allow-net 127.0.1.1/32 opens it" in refusal(run) and not web.requests
        crawl(tmp_path / "out", web.url(), "--delay", 0, defaults=())
        assert paths(web) == ["/"]
        crawl(tmp_path / "out", "--allow-net", "127.0.1.2", "--refresh", defaults=())
    assert paths(web) == ["/", "/", "/i.png"]


def test_a_held_folder_and_a_newer_store_are_refused_and_left_alone(tmp_path):
    release = threading.Event()
    with Web(lambda _: release.wait(200) and page()) as web, Crawl(tmp_path / "out", web.url()) as first:
        until(lambda: web.requests)
        second = orbweave("crawl", web.url(), "--out", tmp_path / "out")
        assert second.returncode == 1 and "in use by another crawl" in refusal(second)
        release.set()
        assert first.finish().count("fetched") == 1
        with plyvel.DB(str(tmp_path / "out/state/d0/store")) as store:
            store.put(keys.VERSION, b"99")
            before = list(store)
        assert "has format 99" in refusal(crawl(tmp_path / "out", web.url(), status=1))
        with plyvel.DB(str(tmp_path / "out/state/d0/store")) as store:
            assert list(store) == before


def test_a_full_disk_gets_one_line_and_loses_nothing(tmp_path):
    def answer(request):
        if request.path == "/":
            return page(*(f"/{n}" for n in range(30)))
        return page(text=os.urandom(200_000), type="image/png") if request.path[1:].isdigit() else None

    small, out = tmp_path / "small", tmp_path / "out"
    small.mkdir()
    script = f'mount -t tmpfs -o size=3m tmpfs {small} && "$@"; status=$?; cp -r {small} {out}; exit $status'
    with Web(answer) as web:
        line = refusal(crawl(small, web.url(), before=in_namespace(script), status=1))
        assert "No space left" in line or "the disk is nearly full" in line
        assert str(small) in line
        assert crawl(out, web.url()).count("fetched") == 31
    assert set(web.pages()) <= set(archived(out))


def test_credentials_reach_their_origin_and_no_file(tmp_path):
    basic = base64.b64encode(b"crawler:pw-secret").decode()

    def answer(request):
        if request.site or request.headers.get("authorization") != f"Basic {basic}":
            return page(status=401)
        away = page(status=302, Location=web.url(1), Set_Cookie="session=set-secret")
        return page(status=404) if request.path == "/robots.txt" else away

    with Web(answer, 2) as web:
        (config := tmp_path / "c.toml").write_text(
            f'[origins."{web.url()}"]\nusername = "crawler"\npassword = "pw-secret"\n'
            'cookies = "a=cookie-secret"\nheaders = { X-Key = "key-secret" }\n'
        )
        seed = web.url().replace("//", "//me:url-secret@")
        run = crawl(tmp_path / "out", seed, "--config", config, status=1)
    assert "no seed could be fetched: HTTP 401" in refusal(run) and paths(web, 1) == ["/"]
    assert all(("secret" in str(request.headers)) == (request.site == 0) for request in web.requests)
    for path in filter(os.path.isfile, (tmp_path / "out").rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert b"-secret" not in content and basic.encode() not in content, path
    assert "give its --config again" in refusal(crawl(tmp_path / "out", status=1))


def test_hosts_that_ask_for_long_waits_are_set_aside_and_short_ones_obeyed(tmp_path):
    def answer(request):
        if request.path == "/robots.txt":
            return page(text="User-agent: *\nCrawl-delay: 600" * (request.site == 0), type="text/plain")
        if request.site == 1 or len(paths(web, 2)) == 1:
            return page(status=429, Retry_After=3600 if request.site == 1 else 3)
        return page()

    with Web(answer, 3) as web:
        for _ in range(2):  # the waits outlive the run
            run = crawl(tmp_path / "out", *map(web.url, range(3)))
            assert [len(paths(web, site)) for site in range(3)] == [0, 1, 2]
            assert run.count("Crawl-delay") == run.count("the host is busy (429, 503 or Retry-After)") == 1
            assert run.count("set aside") == 2
    refused, again = (request for request in web.requests if request.url == web.url(2))
    assert again.began - refused.ended >= 3


def test_an_outage_pauses_the_crawl_and_fails_nothing(tmp_path):
    back = threading.Event()

    def answer(request):
        if request.path == "/":
            return page(*(f"/{n}" for n in range(5)))
        is_up = back.is_set() or not paths(web, request.site)  # each site falls silent after its home page
        return is_up and page(text=request.url)

    with Web(answer, 4) as web:
        for is_resumed in (False, True):  # the second run begins during the outage
            with Crawl(tmp_path / "out", *map(web.url, range(4))) as run:
                until(lambda: "the network seems to be down" in run.stderr)
                back.set() if is_resumed else run.signal(signal.SIGTERM)
                run.finish()
    assert run.count("fetched") == 24 and not (run.count("failed") or run.count("set aside"))


def witnessed(*hosts):
    outage = Outage()
    for host in hosts:
        outage.answered(host, f"http://{host}", 0)
    return outage


def test_hosts_that_have_died_are_pardoned_once_at_most():
    outage, pardons = witnessed("a", "b", "c"), []
    for now in (10, 20):
        for host in "abx":
            outage.failed(host, f"http://{host}")
        pardons.append(outage.answered("c", "http://c", now))
    assert pardons == [["a", "b", "x"], []]


def test_a_dead_port_on_a_live_host_is_no_sign_of_an_outage():
    outage = witnessed("a", "b")
    for host in "ab":
        outage.failed(host, f"https://{host}")
    assert not outage.down


def test_a_doubt_that_no_witness_settles_comes_to_an_end():
    outage = witnessed("a", "b")
    outage.failed("a", "http://a")
    assert outage.probes(10) == [("b", "http://b")] and outage.suspected
    assert outage.probes(100) == [] and not outage.suspected


def test_the_work_of_a_stalled_pool_goes_to_another(tmp_path):
    def answer(request):
        if request.path == "/stall" and paths(web).count("/stall") == 1:
            (file,) = tmp_path.rglob("*.open")
            for pid in run.members().values():
                if file in [fd.resolve() for fd in Path(f"/proc/{pid}/fd").iterdir()]:
                    os.kill(pid, signal.SIGSTOP)
        return page("/stall", "/after", text=request.path)

    with Web(answer) as web, Crawl(tmp_path / "out", web.url(), "--pools", 2) as run:
        run.finish()
    assert paths(web) == ["/", "/after", "/stall", "/stall"]
    assert set(web.pages()) <= set(archived(tmp_path)) and not list(tmp_path.rglob("*.open"))


def test_a_port_that_fails_does_not_hold_up_the_rest_of_its_host(tmp_path):
    def sick(request):
        return page() if "/2" in paths(web) else False

    with Web(sick) as other, Web(lambda request: pages.get(request.path)) as web:
        pages = {"/": page(other.url(), "/1"), "/1": page("/2"), "/2": page()}
        run = crawl(tmp_path / "out", web.url(), "--scope", "host")
    assert run.count("fetched") == 4
    assert [request.path for request in other.requests] == ["/robots.txt", "/robots.txt", "/"]
