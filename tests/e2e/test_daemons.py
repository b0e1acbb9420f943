"""Daemons that start in any order, come and go, reload, and run short of disk."""

import os
import signal
import subprocess
import time

from tests.cluster import Cluster, Maze, refusal, require
from tests.product import COMMAND, archived, until


def test_any_order_of_starting_and_pools_that_come_and_go(tmp_path):
    with Maze() as web, Cluster(tmp_path) as cluster:
        down = cluster.command("status")
        assert down.returncode == 1 and down.stderr.endswith(f"{cluster.addresses['general']}: Connection refused\n")
        cluster.start("east:1", "west")
        cluster.wait_for(lambda one: one.state.startswith("starting"), "west", at="west")
        assert cluster.command("seed", *web.seeds).stdout == "8 seeds added\n"
        cluster.start("east")
        web.goes_on(web.sites_of(0))
        cluster.wait_for(lambda one: one.state == "idle: no pool", "west", at="east")
        assert refusal(cluster.call, "Rebalance", "east").startswith("UNAVAILABLE")
        cluster.start("general", "west:1", "west:2")
        cluster.wait_for(lambda one: one.pools == 2, "west")
        web.goes_on()
        cluster.stop("west:1")
        web.goes_on()
        assert cluster.status()["west"].pools == 1
        cluster.finish(web)
        cluster.stop_all()
    assert web.named() <= set(archived(tmp_path / "pages"))
    assert max(web.pages().values()) == 1 and web.shortest_rest() >= 0.3


def test_sighup_takes_good_settings_and_refuses_bad_ones(tmp_path):
    with Maze(2) as web, Cluster(tmp_path, ["east"]) as cluster:
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        for count, change in enumerate([{"crawl": {"dealy": 1}}, {"cluster": "other"}], 1):
            for name in ("general", "east"):
                cluster.config(name, **change)
                cluster.signal(name, signal.SIGHUP)
                until(lambda name=name, count=count: len(cluster.events(name, "reload_refused")) == count)
        typo, fixed = (line["error"] for line in cluster.events("east", "reload_refused"))
        assert "the nearest is delay" in typo and "cluster needs a restart" in fixed
        web.goes_on()
        cluster.settings["crawl"] |= {"delay": 0.6, "contact": "mailto:us@crawler.invalid"}
        for name in cluster.processes:
            cluster.config(name.partition(":")[0])
            cluster.signal(name, signal.SIGHUP)
            until(lambda name=name: cluster.events(name, "reloaded"))
        until(lambda: "us@crawler.invalid" in web.requests[-1].headers["user-agent"])
        web.requests.clear()
        web.goes_on()
        assert web.shortest_rest() >= 0.6
        cluster.stop_all()


def test_another_cluster_is_refused_and_watch_outlasts_an_outage(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start("general", "east")
        cluster.start("west", cluster="other")
        for name, event in (("west", "general_unreachable"), ("east", "peer_unreachable")):
            until(lambda name=name, event=event: "clusters differ" in str(cluster.events(name, event)))
        assert cluster.status()["west"].state.startswith("starting")
        stranger = cluster.config("stranger", cluster="other")
        for words, why in (
            (["spider", "--dispatcher", "east", "--config", stranger], "the clusters differ"),
            (["dispatcher", "--name", "east", "--config", stranger], "cannot listen on"),
            (["dispatcher", "--name", "east", "--config", cluster.config("east")], "in use by another process"),
            (["dispatcher", "--name", "south", "--config", stranger], "no [dispatchers.south]"),
        ):
            done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, timeout=60)
            assert done.returncode == 1 and why in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr

        command = [*COMMAND, "status", "--watch", "--config", cluster.config()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:
            try:
                assert any(line.startswith("east") for line in watch.stdout)
                cluster.stop_all()
                assert any("no node is up" in line for line in watch.stdout)
                cluster.start("east")
                assert any(line.startswith("west") and "unreachable" in line for line in watch.stdout)
            finally:
                watch.kill()


def test_a_low_disk_pauses_fetching_until_there_is_room(tmp_path):
    (disk := tmp_path / "east").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]
    require("the right to mount", os.geteuid() == 0 and subprocess.run(mount).returncode == 0)
    try:
        with Maze(2) as web, Cluster(tmp_path, ["east"], pages=str(disk / "pages")) as cluster:
            cluster.start_all().call("AddSeeds", urls=web.seeds)
            web.goes_on()
            (disk / "ballast").write_bytes(bytes(61 << 20))
            cluster.wait_for(lambda one: "the disk is nearly full" in one.state and not one.leases, "east")
            until(lambda: cluster.events("east:1", "low_disk"))
            count = len(web.requests)
            time.sleep(1)
            assert len(web.requests) == count
            (disk / "ballast").unlink()
            web.goes_on()
            cluster.finish(web)
            cluster.stop_all()
            assert all(cluster.events(name, "low_disk")[-1]["recovered"] for name in ("east", "east:1"))
            assert web.named() <= set(archived(disk / "pages"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_pool_that_died_while_it_waited_is_given_no_lease(tmp_path):
    with Maze(2) as web, Cluster(tmp_path, ["east"]) as cluster:
        cluster.start_all().wait_for(lambda one: one.state == "idle", "east")
        cluster.kill("east:1")
        time.sleep(1)
        cluster.call("AddSeeds", urls=web.seeds)
        time.sleep(0.5)
        east = cluster.status()["east"]
        assert (east.queued, east.leases) == (2, 0)
