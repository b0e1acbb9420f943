"""Lost disks without etcd: takeovers by hand, fences, and restoring from a checkpoint in a shared folder."""

import json
import shutil
import signal

from tests.cluster import Cluster, Maze, refusal
from tests.product import archived, until


def test_a_takeover_by_hand_fences_the_old_owner(tmp_path):
    settings = {"standbys": ["north"], "checkpoints": str(tmp_path / "checkpoints"), "checkpoint_every": "1h"}
    with Maze() as web, Cluster(tmp_path, **settings) as cluster:
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        blocked, *sites = web.sites_of(0)
        cluster.call("Block", domain=web.domain(blocked))
        web.goes_on(sites, 6)  # all of it after the last checkpoint
        cluster.wait_for(lambda one: one.kept, "west")
        assert "east still answers" in refusal(cluster.call, "TakeOver", dispatcher="east")
        cluster.kill("east", "east:1")
        assert [move.to for move in cluster.call("TakeOver", "west", dispatcher="east").moves] == ["north"]

        # With nobody to tell it, only the fence can stop it.
        others = ["general", "west", "north"]
        for name in others:
            cluster.signal(name, signal.SIGSTOP)
        count = len(cluster.events("east", "range_map"))
        cluster.start("east", "east:1")
        until(lambda: len(cluster.events("east", "range_map")) > count)
        for name in others:
            cluster.signal(name, signal.SIGCONT)
        cluster.wait_for(lambda one: one.state == "standby" and not one.urls, "east")
        pages = cluster.status()["east"].pages
        assert cluster.call("GetHost", host=web.domain(blocked)).rules.blocked
        cluster.call("Unblock", domain=web.domain(blocked))
        web.goes_on()
        cluster.finish(web)
        assert cluster.status()["east"].pages == pages
        assert cluster.call("GetStatus").total.urls["fetched"] == len(web.named())
        counted = cluster.call("GetLocality").total
        cluster.stop_all()
        assert web.named() <= set(archived(tmp_path / "pages")) and web.shortest_rest() >= 0.3
        report = cluster.locality()
        assert (report["pages"], report["links"], report["in_range"]) == (
            counted.pages,
            counted.links,
            counted.in_range,
        )
        assert len(web.named()) < report["pages"] <= web.pages().total()


def test_an_empty_disk_is_restored_and_lost_pages_are_fetched_again(tmp_path):
    settings = {"checkpoints": str(tmp_path / "checkpoints"), "checkpoint_every": "1h"}
    with Maze(4) as web, Cluster(tmp_path, **settings) as cluster:
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        web.goes_on(requests=5)
        cluster.lose("east")
        cluster.start("east", "east:1")
        web.goes_on()
        assert cluster.events("east", "restored")
        cluster.finish(web)

        cluster.stop("west:1")
        for file in (tmp_path / "pages").glob("west-*"):
            file.unlink()
        cluster.start("west:1")
        lost, before = cluster.status()["west"].urls["fetched"], web.pages().total()
        assert cluster.call("RefetchLost", prefix="east-").urls == 0
        assert cluster.call("RefetchLost", prefix="west-", dry_run=True).urls == lost
        assert cluster.call("RefetchLost", "east", prefix="west-").urls == lost
        cluster.finish(web)
        assert web.pages().total() == before + lost
        cluster.stop_all()
        assert web.named() <= set(archived(tmp_path / "pages")) and web.shortest_rest() >= 0.3
        assert cluster.command("pages", "verify").returncode == 0


def test_checkpoints_are_incremental(tmp_path):
    shelf = tmp_path / "checkpoints/orbweave/east"
    with Cluster(tmp_path, ["east"], checkpoints=str(tmp_path / "checkpoints")) as cluster:

        def add(first, count):
            """What is on the shelf afterwards. No pool runs, so nothing is fetched."""
            urls = [f"http://127.0.1.1/{n}-{'x' * 150}" for n in range(first, first + count)]
            cluster.call("AddSeeds", "east", urls=urls)
            return {(file.name, file.stat().st_mtime_ns): file.stat().st_size for file in (shelf / "files").iterdir()}

        cluster.start("east")
        cluster.wait_for(lambda one: one.HasField("last_checkpoint"), "east", at="east")
        before, after = add(0, 10_000), add(10_000, 1)
        assert 0 < sum(after[file] for file in after.keys() - before.keys()) <= 2**20 < sum(after.values()) / 3
        manifest = json.loads((shelf / "manifest").read_bytes())
        assert {name for name, _ in after} == {part for parts in manifest["files"].values() for part in parts}
        cluster.kill("east")
        shutil.rmtree(tmp_path / "east")
        cluster.start("east")
        cluster.wait_for(lambda one: one.queued == 10_001, "east", at="east")
