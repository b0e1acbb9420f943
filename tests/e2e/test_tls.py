"""Mutual TLS: who may call what, and a crawl across three network namespaces that are cut apart."""

import contextlib
import ctypes
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf.json_format import Parse

from crawler.wire import admin_pb2
from dispatcher.cli.certificates import issue, make_authority
from tests.cluster import Cluster, Maze, Refused, require
from tests.product import archived, orbweave, until

HOSTS = {"east": "10.77.0.1", "west": "10.77.0.2", "north": "10.77.0.3"}


def test_only_an_administrator_administers(tmp_path):
    with Cluster(tmp_path, ["east"], tls=True) as cluster:
        cluster.start_all()
        make_authority(tmp_path / "other", "orbweave")
        issue(tmp_path / "other", "admin", "mallory")

        def code(at, stem, method="Admin/Pause", metadata=()):
            pair = [(tmp_path / f"{stem}.{ending}").read_bytes() for ending in ("key", "crt") if stem]
            credentials = grpc.ssl_channel_credentials((tmp_path / "tls/ca.crt").read_bytes(), *pair)
            address, options = cluster.addresses[at], [("grpc.enable_http_proxy", 0)]
            plain = stem is None
            channel = (
                grpc.insecure_channel(address, options) if plain else grpc.secure_channel(address, credentials, options)
            )
            with channel, pytest.raises(grpc.RpcError) as caught:
                channel.unary_unary(f"/orbweave.v1.{method}")(b"", 30, metadata)
            return caught.value.code().name

        for at in ("general", "east"):
            assert {code(at, stem) for stem in (None, "", "other/admin")} == {"UNAVAILABLE"}
            assert code(at, "tls/pool") == "PERMISSION_DENIED"
            assert code(at, "tls/pool", metadata=[("orbweave-on-behalf-bin", b"admin:alice")]) == "PERMISSION_DENIED"
        for stem in ("tls/pool", "tls/admin"):
            assert code("east", stem, "Peer/Greet") == code("general", stem, "General/Relay") == "PERMISSION_DENIED"
        assert not cluster.call("ListRules").rules
        assert cluster.command("block", "a.invalid").returncode == 0
        assert [line["by"] for line in cluster.events("east", "admin")] == ["admin:alice"]


def space(name):
    return f"orbweave-{os.getpid()}-{name}"


def ip(name, words):
    subprocess.run(["ip", "-n", space(name), *words.split()], check=True)


def inside(name, work):
    """The result of `work`, run by a thread in that namespace. Its sockets stay there."""

    def enter():
        with open(f"/run/netns/{space(name)}") as file:
            assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter).result()


@pytest.fixture
def network():
    """Three hosts on a bridge that is in the first."""
    require("ip")
    require("grpcurl")
    with contextlib.ExitStack() as stack:
        for name in HOSTS:
            require("network namespaces", subprocess.run(["ip", "netns", "add", space(name)]).returncode == 0)
            stack.callback(subprocess.run, ["ip", "netns", "delete", space(name)])
        ip("east", "link add lan type bridge")
        for name in ("west", "north"):
            ip("east", f"link add {name} master lan up type veth peer name lan netns {space(name)}")
        for name, host in HOSTS.items():
            for words in (f"address add {host}/24 dev lan", "link set lan up", "link set lo up"):
                ip(name, words)
        yield


class Remote(Cluster):
    def call(self, method, at="general", **request):
        files = [
            f"-{flag}={self.folder}/tls/{name}"
            for flag, name in (("cacert", "ca.crt"), ("cert", "admin.crt"), ("key", "admin.key"))
        ]
        words = ["grpcurl", *files, "-d", json.dumps(request), self.addresses[at], f"orbweave.v1.Admin/{method}"]
        done = subprocess.run([*self.launchers[at], *words], capture_output=True, text=True)
        if done.returncode:
            raise Refused(done.stderr)
        reply = admin_pb2.DESCRIPTOR.services_by_name["Admin"].methods_by_name[method].output_type.name
        return Parse(done.stdout, getattr(admin_pb2, reply)())


def test_nothing_is_lost_through_a_cut_and_an_isolation(network, tmp_path):
    hosts = {**HOSTS, "general": HOSTS["east"]}
    with inside("east", lambda: Maze(9)) as web, Remote(tmp_path, HOSTS, hosts=hosts, tls=True) as cluster:
        for name in ("west", "north"):  # the web stays in everybody's reach
            inside(name, web.mirror)
        cluster.launchers = {name: ["ip", "netns", "exec", space(name if name in HOSTS else "east")] for name in hosts}
        cluster.start_all().call("AddSeeds", urls=web.seeds)
        web.goes_on()
        west, north = web.sites_of(1, 3), web.sites_of(2, 3)

        def leaves(sources, targets):
            return {
                url
                for url in web.named()
                for source in sources
                for target in targets
                if url.startswith(web.url(target, f"/leaf-{source}-"))
            }

        for name, other in (("west", "north"), ("north", "west")):  # frames to a wrong address vanish silently
            ip(name, f"neighbour replace {HOSTS[other]} dev lan lladdr 02:00:00:00:00:99 nud permanent")
        for sources, targets, before in [(a, b, leaves(a, b)) for a, b in ((west, north), (north, west))]:
            until(lambda a=sources, b=targets, old=before: (leaves(a, b) - old) & web.pages().keys(), 90)
        assert "error" in [one for one in cluster.events("west", "peer_unreachable") if one["peer"] == "north"][-1]

        ip("east", "link set north down")
        cluster.wait_for(lambda one: one.outbox > 2, "north", at="north")
        assert cluster.status()["north"].state == "unreachable"
        web.goes_on()
        ip("east", "link set north up")
        for name in ("west", "north"):
            ip(name, "neighbour flush dev lan nud all")
        cluster.finish(web)
        cluster.stop_all()
        assert web.named() <= set(archived(tmp_path / "pages"))
        assert max(web.pages().values()) == 1 and web.shortest_rest() >= 0.3
        assert cluster.locality()["links"] == sum(map(len, web.links.values()))


def test_plain_text_is_refused_off_loopback(network, tmp_path):
    config = Cluster(tmp_path, ["east"], hosts={"east": HOSTS["east"], "general": HOSTS["east"]}).config()
    for words in (["general"], ["dispatcher", "--name", "east"], ["spider", "--dispatcher", "east"], ["status"]):
        done = inside("east", lambda words=words: orbweave(*words, "--config", config))
        assert done.returncode == 1 and "needs [tls]" in done.stderr and done.stderr.count("\n") == 1
