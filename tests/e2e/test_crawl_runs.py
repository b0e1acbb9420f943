"""Stopping and going on: budgets, signals, changed settings and --refresh."""

import os
import pty
import signal
import subprocess
import threading
import time

from tests.e2e.crawls import Crawl, crawl, mapped, one_site_each, paths
from tests.product import archived, orbweave, until
from tests.web import Web, page


def tree(request, size=40, text=""):
    """Pages /0 to /39, each linking to two more."""
    if not request.path[1:].isdigit():
        return None
    n = int(request.path[1:])
    return page(*(f"/{child}" for child in (2 * n + 1, 2 * n + 2) if child < size), text=f"page {n} {text}")


def holding(path, release):
    """The tree, with one page that answers only once it is released."""
    return lambda request: (request.path != path or release.wait(200)) and tree(request)


def test_max_pages_is_exact_over_several_dispatchers_and_resumes(tmp_path):
    sites = one_site_each(3)
    with Web(tree, 1 + max(sites)) as web:
        words = [*(web.url(site, "/0") for site in sites), "--dispatchers", 3]
        run = crawl(tmp_path / "out", *words, "--max-pages", 47)
        assert len(paths(web)) == 47
        assert run.stdout.startswith("Stopped by --max-pages") and run.count("queued")
        run = crawl(tmp_path / "out", *words[:-1], 2)
    assert "began with --dispatchers 3" in run.stderr
    assert run.count("fetched") == len(paths(web)) == len(web.pages()) == 120


def test_max_bytes_stops_near_its_size(tmp_path):
    with Web(lambda request: tree(request, text="x" * 50_000)) as web:
        run = crawl(tmp_path / "out", web.url(0, "/0"), "--max-bytes", "500kB")
    assert run.stdout.startswith("Stopped by --max-bytes")
    assert 10 <= len(paths(web)) <= 11


def test_max_time_stops_a_fetch_that_hangs(tmp_path):
    with Web(holding("/0", release := threading.Event())) as web:
        run = crawl(tmp_path / "out", web.url(0, "/0"), "--max-time", "500ms")
        release.set()
    assert run.stdout.startswith("Stopped by --max-time") and run.count("queued") == 1


def test_types_and_max_rate(tmp_path):
    pages = {"/": page("/big", "/film"), "/big": page("/after", text="x" * 150_000), "/after": page()}
    with mapped(pages | {"/film": page(text=b"0" * 1000, type="video/mp4")}) as web:
        run = crawl(tmp_path / "out", web.url(), "--types", "text,image/*", "--max-rate", "100kB")
    began = {request.path: request.began for request in web.requests}
    assert began["/after"] - began["/big"] > 1.2
    assert run.count("unwanted type") == 1 and web.url(0, "/film") not in archived(tmp_path)


def test_narrower_settings_filter_the_queue_and_wider_ones_recover(tmp_path):
    with mapped(pages := {}) as web:
        pages["/robots.txt"] = page(text="Sitemap: /map.txt", type="text/plain")
        pages["/map.txt"] = page(text=web.url(0, "/listed"), type="text/plain")
        pages["/"] = page("/a", "/skip", "/doc", text="<img src=/i.png>")
        pages |= {"/a": page("/deep"), "/doc": page(type="application/pdf"), "/i.png": page(type="image/png")}
        pages |= dict.fromkeys(["/skip", "/deep", "/listed"], page())
        crawl(tmp_path / "out", web.url(), "--max-pages", 1, "--no-sitemaps")
        narrow = ["--exclude", "skip", "--no-requisites", "--max-depth", 1, "--types", "text"]
        run = crawl(tmp_path / "out", *narrow, defaults=())  # the folder alone: the last run's settings hold
        assert paths(web) == ["/", "/a", "/doc"]
        assert run.stderr.splitlines() == [
            "Changed: --exclude unset -> skip",
            "Changed: --requisites true -> false",
            "Changed: --types unset -> text",
            "Changed: --max-depth unset -> 1",
        ]
        run = crawl(tmp_path / "out", web.url())
    assert set(paths(web)) == set(pages) - {"/robots.txt"}
    assert run.count("fetched") == 8 and not run.count("left out")


def test_refresh_finds_what_is_new_changed_and_gone_across_an_interruption(tmp_path):
    def answer(request):
        response = pages.get(request.path)
        unchanged = response and request.headers.get("if-none-match") == response[1].get("ETag", "")
        return page(status=304) if unchanged else response

    pages = {"/": page("/tagged", "/same", "/edited", "/gone"), "/tagged": page(text="tagged", ETag='"1"')}
    pages |= {path: page(text=f"about {path}") for path in ("/same", "/edited", "/gone")}
    with Web(answer) as web:
        crawl(tmp_path / "out", web.url())
        pages |= {"/edited": page("/new", text="quite other words"), "/new": page(), "/gone": page(status=410)}
        web.requests.clear()
        crawl(tmp_path / "out", web.url(), "--refresh", "--max-pages", 3)
        run = crawl(tmp_path / "out", web.url())
        assert paths(web) == sorted(pages)
        assert "1 new, 1 changed, 1 gone, 3 unchanged" in run.stdout
        changes = {line["url"]: line["change"] for line in run.log() if line.get("change", "unchanged") != "unchanged"}
        assert changes == {web.url(0, "/new"): "new", web.url(0, "/edited"): "changed", web.url(0, "/gone"): "gone"}
        assert [line["status"] for line in run.log() if line["url"].endswith("/tagged")] == [200, 304]
        assert "0 new, 0 changed, 0 gone, 5 unchanged" in crawl(tmp_path / "out", "--refresh").stdout


def test_a_terminal_shows_progress_and_ctrl_c_stops_cleanly(tmp_path):
    screen, terminal = pty.openpty()
    with Web(holding("/7", release := threading.Event())) as web:
        with Crawl(tmp_path / "out", web.url(0, "/0"), stderr=terminal) as run:
            shown = b""
            while b"  7 fetched" not in shown:
                shown += os.read(screen, 4096)
            run.signal(signal.SIGINT)
            run.finish()
        release.set()
        assert b"8 queued" in shown and b"\n" not in shown
        assert run.stdout.startswith("Stopped by Ctrl-C") and len(archived(tmp_path)) == 1 + 7
        assert not list(tmp_path.rglob("*.open"))
    os.close(screen)
    os.close(terminal)


def test_ctrl_c_twice_and_a_killed_parent_leave_no_process_and_lose_nothing(tmp_path):
    with Web(holding("/7", release := threading.Event())) as web:
        with Crawl(tmp_path / "out", web.url(0, "/0"), before=["nohup"], stdin=subprocess.DEVNULL) as run:
            until(lambda: len(run.log()) == 7)
            run.signal(signal.SIGHUP)
            os.kill(run.members()["pool-d0-1"], signal.SIGSTOP)
            run.signal(signal.SIGINT)
            until(lambda: "Stopping" in run.stderr)
            time.sleep(0.3)  # any sooner, it is taken for an echo of the first
            run.signal(signal.SIGINT)
            assert "stopped at once" in run.finish(130).stderr and not run.members()
        with Crawl(tmp_path / "out", web.url(0, "/0")) as run:
            until(lambda: paths(web).count("/7") == 2)
            os.kill(run.members()["pool-d0-1"], signal.SIGSTOP)
            run.process.kill()
            until(lambda: not run.members())
        release.set()
        crawl(tmp_path / "out", web.url(0, "/0"))
    assert set(web.pages()) <= set(archived(tmp_path)) and len(web.pages()) == 40


def test_a_resume_with_a_login_keeps_the_earlier_flags_until_one_is_lifted(tmp_path):
    pages = {"/": page("/1", "/skip"), "/1": page("/2"), "/2": page("/3"), "/3": page()}
    with mapped(pages) as web:
        (file := tmp_path / "login.toml").write_text(f'[origins."{web.url(0, "")}"]\ncookies = "a=1"')
        run = crawl(tmp_path / "out", web.url(), "--config", file, "--max-depth", 1, "--exclude", "skip")
        assert run.count("beyond --max-depth") == 1
        assert "give its --config again" in crawl(tmp_path / "out", status=1).stderr
        assert crawl(tmp_path / "out", "--config", file, defaults=[]).stderr == ""
        assert paths(web) == ["/", "/1"]
        assert crawl(tmp_path / "out", "--config", file, "--max-depth", 2).count("beyond --max-depth") == 1
        assert crawl(tmp_path / "out", "--config", file, "--max-depth", "none").count("beyond --max-depth") == 0
        assert set(paths(web)) == set(pages)


def test_a_finished_crawl_can_be_blocked_and_what_was_removed_comes_back_whole(tmp_path):
    out, domain = tmp_path / "out", "127.0.1.1"
    with mapped({"/": page("/a"), "/a": page(text="a")}) as web:
        crawl(out, web.url())
        assert orbweave("pages", "remove", out, "--domain", domain).returncode == 0
        assert crawl(out, "--refresh").count("fetched") == 2
        assert orbweave("pages", "verify", out).returncode == 0 and sorted(archived(out)) == sorted(web.pages())
        assert orbweave("block", "--out", out, domain).stdout == f"{domain} is blocked\n"
        web.requests.clear()
        run = crawl(out, web.url(0, "/b"))
        assert not web.requests and "block --undo" in run.stdout and "same command" not in run.stdout
        assert orbweave("block", "--out", out, domain, "--undo").returncode == 0
        crawl(out)
        assert paths(web) == ["/b"]
