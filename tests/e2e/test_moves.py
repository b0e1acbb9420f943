"""Ranges that move while the crawl runs: nothing is lost, fetched twice or fetched too soon."""

import contextlib
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

from crawler.base.domains import point_of
from tests.cluster import Cluster, Maze, Refused, refusal
from tests.product import archived, until


def check_whole(cluster, web):
    cluster.finish(web)
    assert cluster.call("GetStatus").total.urls["fetched"] == len(web.named())
    cluster.stop_all()
    assert web.named() <= set(archived(cluster.folder / "pages"))
    assert web.shortest_rest() >= 0.3
    total, links = cluster.locality(), sum(map(len, web.links.values()))
    assert (total["pages"], total["links"], total["same_domain"]) == (len(web.named()), links, links // 2)
    assert 0 < total["off_range"] == links - total["in_range"] <= links // 2


def test_a_cluster_grows_and_shrinks(tmp_path):
    with Maze(12) as web, Cluster(tmp_path) as cluster:

        def owner(site):
            return cluster.call("GetUrl", "west", url=web.url(site)).dispatcher

        cluster.start_all().call("AddSeeds", urls=web.seeds)
        web.goes_on()
        cluster.describe("north")
        cluster.start("north", "north:1")
        cluster.wait_for(lambda one: one.state == "standby", "north", at="east")
        everybody = ["east", "west", "north"]
        plan = cluster.call("Rebalance", dispatchers=everybody, dry_run=True)
        assert {move.to for move in plan.moves} >= {"north"} and cluster.status()["north"].share == 0
        cluster.call("Rebalance", "east", dispatchers=everybody)
        assert all(2 <= list(map(owner, web.sites)).count(name) <= 6 for name in everybody)

        cluster.call("MoveRange", first="0", last="7", to="east")
        assert {owner(site) for site in web.sites_of(0)} == {"east"}
        assert not cluster.call("MoveRange", first="0", last="7", to="east").moves
        one, other, *_ = web.sites_of(0)
        cluster.call("SetDomain", domain=web.domain(one), delay="0.4s")
        cluster.call("PlaceDomain", domain=web.domain(one), to="north")
        cluster.call("PlaceDomain", domain=web.domain(other), beside=web.url(one))
        assert owner(one) == owner(other) == "north"
        assert cluster.call("GetHost", host=web.domain(one)).delay.ToMilliseconds() >= 400
        web.goes_on()
        cluster.call("MoveRange", first="8", last="f", to="west")
        leaker = web.sites_of(0)[-1]  # it links to the sites after it first, and those are west's
        cluster.call("PlaceDomain", domain=web.domain(leaker))
        assert owner(leaker) == "west"

        cluster.call("Drain", dispatcher="east")
        assert "stop it first" in refusal(cluster.call, "RemoveDispatcher", dispatcher="east")
        cluster.stop("east:1", "east")
        shutil.rmtree(tmp_path / "east")
        cluster.call("RemoveDispatcher", dispatcher="east")
        assert cluster.status().keys() == {"west", "north"}
        web.goes_on()
        check_whole(cluster, web)
        assert max(web.pages().values()) == 1
        assert sum(request.path == "/robots.txt" for request in web.requests) == len(web.sites)


def begin_move(cluster, threads, first, last):
    """Returns the call of a move from east to west, which cannot end: west is frozen while east waits for a lease."""
    cluster.signal("east:1", signal.SIGSTOP)
    hosts = [host for host in cluster.call("ListHosts").hosts if first <= point_of(host.host).hex()[0] <= last]
    if not any(cluster.call("GetHost", host=host.host).state == "leased" for host in hosts):
        cluster.signal("east:1", signal.SIGCONT)
        return None
    call = threads.submit(cluster.call, "MoveRange", first=first, last=last, to="west")
    until(lambda: call.done() or cluster.call("GetStatus").HasField("moving"))
    assert not call.done(), call.result()
    cluster.signal("west", signal.SIGSTOP)
    cluster.signal("east:1", signal.SIGCONT)
    until(lambda: all(cluster.call("GetHost", host=host.host).state != "leased" for host in hosts))
    return call


def test_a_move_outlives_a_kill_of_each_party(tmp_path):
    with ThreadPoolExecutor() as threads, Maze() as web, Cluster(tmp_path, ["east"], ["west"]) as cluster:
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        web.goes_on()
        for quarters, (span, victim) in enumerate([("03", "general"), ("47", "west"), ("8b", "east")], 1):
            call = until(lambda span=span: begin_move(cluster, threads, *span))
            cluster.kill(victim)
            cluster.start(victim)
            if victim != "west":
                cluster.signal("west", signal.SIGCONT)
            with contextlib.suppress(*[Refused] * (victim == "general")):
                call.result()
            cluster.wait_for(lambda one, quarters=quarters: one.share == quarters / 4, "west")
        web.goes_on()
        check_whole(cluster, web)


def test_a_dispatcher_that_has_just_come_back_takes_a_range(tmp_path):
    with Cluster(tmp_path, ["east"], ["west"]) as cluster:
        cluster.start_all().kill("west")
        assert "west does not answer" in refusal(cluster.call, "MoveRange", first="0", last="7", to="west")
        cluster.start("west")
        until(lambda: len(cluster.events("west", "dispatcher_started")) == 2)
        assert cluster.call("MoveRange", first="0", last="7", to="west").moves


def test_a_move_that_cannot_be_made_safe_is_rolled_back(tmp_path):
    with Maze(4) as web, Cluster(tmp_path, checkpoints=str(tmp_path / "checkpoints"), crawl={"delay": 1}) as cluster:
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        cluster.wait_for(lambda one: one.pages and one.HasField("last_checkpoint"), "east", "west")
        (shelf := tmp_path / "checkpoints/orbweave/west").rename(tmp_path / "away")
        shelf.touch()
        assert refusal(cluster.call, "MoveRange", first="0", last="7", to="west").startswith("ABORTED")
        assert "no checkpoint can be taken" in cluster.events("east", "move_stalled")[-1]["error"]
        assert cluster.status()["east"].share == 0.5
        web.goes_on(requests=1)
