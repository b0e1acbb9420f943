"""A real etcd and a real S3 server: lost machines are replaced with no operator."""

import signal
import time

import boto3

from tests.cluster import Cluster, Maze, etcd_server, free_address
from tests.product import archived, until
from tests.s3 import KEY, SECRET, s3_server


def test_a_lost_machine_is_replaced_and_every_page_reaches_the_bucket(tmp_path):
    places = {"pages": "s3://orbweave/pages", "checkpoints": "s3://orbweave/checkpoints", "checkpoint_every": 2}
    with (
        s3_server() as s3,
        etcd_server(tmp_path) as (_, etcd),
        Maze() as web,
        Cluster(tmp_path, standbys=["north"], etcd=etcd, crawl={"warc_age": 4}, **places) as cluster,
    ):
        cluster.env |= s3.env
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        cluster.addresses["general2"] = free_address()
        cluster.start("general2")
        web.goes_on(requests=15)

        s3.process.send_signal(signal.SIGSTOP)
        until(lambda: len(list(tmp_path.glob("west/spool/pages/*.warc.gz"))) > 1)
        web.goes_on()
        s3.process.send_signal(signal.SIGCONT)
        resumed_at = time.time()
        cluster.wait_for(lambda one: one.last_checkpoint.seconds > resumed_at, "east", at="general2")

        cluster.lose("general")  # the first machine of a cluster runs both
        cluster.lose("east")
        lost_at = time.time()
        web.goes_on(web.sites_of(0), 1, timeout=120)
        print(f"fetching again {time.time() - lost_at:.1f} s after the loss")
        assert [(line["lost"], line["by"]) for line in cluster.events("general2", "takeover")] == [("east", "north")]
        cluster.finish(web, "west")
        cluster.call("MoveRange", "west", first="0", last="0", to="west")
        cluster.stop_all()

        client = boto3.Session(KEY, SECRET, region_name="us-east-1").client("s3", endpoint_url=s3.endpoint)
        (tmp_path / "bucket").mkdir()
        for item in client.list_objects_v2(Bucket=s3.bucket, Prefix="pages/")["Contents"]:
            client.download_file(s3.bucket, item["Key"], tmp_path / "bucket" / item["Key"].removeprefix("pages/"))
        assert web.named() <= set(archived(tmp_path / "bucket")) and web.shortest_rest() >= 0.3
        assert web.pages()[web.url(web.sites_of(0)[0])] == 1  # what had reached the bucket is not fetched again
        assert cluster.command("pages", "verify").returncode == 0


def test_nothing_is_fetched_without_a_lease(tmp_path):
    with etcd_server(tmp_path) as (server, etcd), Maze(4) as web:
        settings = {"standbys": ["north"], "etcd": etcd, "checkpoints": str(tmp_path / "checkpoints")}
        with Cluster(tmp_path, ["east"], **settings) as cluster:
            cluster.start_all().call("AddSeeds", urls=web.seeds)
            web.goes_on()
            server.send_signal(signal.SIGSTOP)
            stopped_at = time.time()
            cluster.wait_for(lambda one: one.state == "paused: no lease from etcd", "east")
            time.sleep(max(stopped_at + 10 - time.time(), 0))
            assert not web.since(stopped_at + 8.5, web.sites)
            server.send_signal(signal.SIGCONT)
            web.goes_on(requests=8)
            assert cluster.status()["east"].share == 1  # an outage of etcd itself replaces nobody
