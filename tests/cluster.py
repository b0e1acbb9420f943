"""A cluster of real daemons. Each machine is a folder with its own copy of the configuration, and is named after its
dispatcher; a daemon is "general", "east", or "east:1" for a pool."""

import contextlib
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import threading
import time

import grpc
import pytest
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from crawler.base.domains import point_of
from crawler.wire import admin_pb2
from dispatcher.cli.certificates import issue, make_authority
from tests.product import COMMAND, orbweave, until
from tests.web import Web, _Server, page

# An address of this process's own, and ports below the ephemeral ones: a daemon that restarts finds its port free.
HOST = "127.{}.{}.{}".format(*(os.getpid() + (64 << 16)).to_bytes(3))
_PORTS = itertools.count(17400)
_METHODS = admin_pb2.DESCRIPTOR.services_by_name["Admin"].methods_by_name


def free_address(host=HOST):
    return f"{host}:{next(_PORTS)}"


def require(what, present=None):
    """A program on PATH or, with `present`, something else."""
    if not (shutil.which(what) if present is None else present):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


class Refused(Exception):
    """Reads "CODE: message"."""


def refusal(call, *args, **request):
    with pytest.raises(Refused) as caught:
        call(*args, **request)
    return str(caught.value)


def _toml(table, title=""):
    lines = [f"[{title}]"] * bool(title)
    lines += [f"{key} = {json.dumps(value)}" for key, value in table.items() if not isinstance(value, dict)]
    inner = (_toml(value, f"{title}.{key}".lstrip(".")) for key, value in table.items() if isinstance(value, dict))
    return "\n".join([*lines, *inner]) + "\n"


class Cluster(contextlib.AbstractContextManager):
    def __init__(self, folder, owners=("east", "west"), standbys=(), hosts=None, tls=False, crawl=None, **settings):
        self.folder, self.processes, self.env, self.launchers = folder, {}, dict(os.environ), {}
        self._hosts, self._tls = hosts or {}, folder / "tls" if tls else None
        self.settings = {"pages": str(folder / "pages"), "general": {}, "dispatchers": {}, **settings}
        self.settings["crawl"] = {"allow_net": ["127.0.0.0/8"], "delay": 0.3, "ip_delay": 0, **(crawl or {})}
        self.settings["general"]["address"] = free_address(self._hosts.get("general", HOST))
        self.addresses = {"general": self.settings["general"]["address"]}
        folder.mkdir(exist_ok=True)
        if tls:
            self.settings["tls"] = {"dir": str(self._tls)}
            make_authority(self._tls, "orbweave")
            issue(self._tls, "general", "general", [self._hosts.get("general", HOST)])
            issue(self._tls, "pool", "pool")
            issue(self._tls, "admin", "alice")
        for name in (*owners, *standbys):
            self.describe(name, standby=name in standbys)

    def describe(self, name, standby=True):
        """Add a dispatcher to the settings. Daemons that run keep the file they began with."""
        self.addresses[name] = free_address(self._hosts.get(name, HOST))
        self.settings["dispatchers"][name] = {"address": self.addresses[name], "standby": standby}
        if self._tls:
            issue(self._tls, "dispatcher", name, [self._hosts.get(name, HOST)])

    def config(self, machine="operator", **changes):
        path = self.folder / f"{machine}.toml"
        draft = path.with_suffix(".new")  # a daemon may be reading the old one
        draft.write_text(_toml({"state_dir": str(self.folder / machine), **self.settings, **changes}))
        return draft.replace(path)

    def start(self, *names, **changes):
        for name in names:
            machine = name.partition(":")[0]
            if machine.startswith("general"):
                words = ["general", *["--address", self.addresses[name]] * (name != "general")]
            else:
                words = ["spider", "--dispatcher", name] if ":" in name else ["dispatcher", "--name", name]
            command = [*self.launchers.get(machine, ()), *COMMAND, *words, "--config", self.config(machine, **changes)]
            with self.log_of(name).open("a") as log:
                self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, env=self.env)

    def start_all(self):
        names = list(self.settings["dispatchers"])
        self.start("general", *names, *(f"{name}:1" for name in names))
        self.wait_for(lambda one: one.pools and one.state in ("idle", "standby"), *names)
        until(lambda: any(line["owners"] for line in self.events("general", "range_map")))
        return self

    def signal(self, name, number):
        self.processes[name].send_signal(number)

    def stop(self, *names):
        for name in names:
            self.signal(name, signal.SIGTERM)
        for name in names:
            assert self.processes.pop(name).wait(60) == 0, self.log_of(name).read_text()[-3000:]

    def stop_all(self):
        self.stop(*[name for name in self.processes if ":" in name])
        self.stop(*self.processes)

    def kill(self, *names):
        for name in names:
            assert self.processes[name].poll() is None, self.log_of(name).read_text()[-3000:]
            self.signal(name, signal.SIGKILL)
        for name in names:
            self.processes.pop(name).wait()

    def lose(self, machine):
        """Its daemons die, and its disk with them."""
        self.kill(*[name for name in self.processes if name.partition(":")[0] == machine])
        shutil.rmtree(self.folder / machine)

    def log_of(self, name):
        return self.folder / f"{name}.log"

    def events(self, name, event):
        """Whatever a daemon prints must be JSON."""
        lines = self.log_of(name).read_text().split("\n")[:-1]
        return [line for line in map(json.loads, lines) if line["event"] == event]

    def call(self, method, at="general", **request):
        about = _METHODS[method]
        message = ParseDict(request, GetMessageClass(about.input_type)())
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if self._tls:
            files = ((self._tls / name).read_bytes() for name in ("ca.crt", "admin.key", "admin.crt"))
            channel = grpc.secure_channel(self.addresses[at], grpc.ssl_channel_credentials(*files), options)
        else:
            channel = grpc.insecure_channel(self.addresses[at], options)
        with channel:
            try:
                answer = channel.unary_unary(f"/orbweave.v1.Admin/{method}")(message.SerializeToString(), 120)
            except grpc.RpcError as error:
                raise Refused(f"{error.code().name}: {error.details()}") from None
        return GetMessageClass(about.output_type).FromString(answer)

    def status(self, at="general"):
        return {one.name: one for one in self.call("GetStatus", at).dispatchers}

    def wait_for(self, condition, *names, at="general"):
        """Until the status of each of these dispatchers meets the condition."""

        def met():
            time.sleep(0.15)
            assert all(process.poll() is None for process in self.processes.values())
            with contextlib.suppress(Refused):
                status = self.status(at)
                return all(name in status and condition(status[name]) for name in names)

        until(met, 90)

    def finish(self, maze, at="general"):
        """End the maze, and wait until all that it has named was fetched and reported."""
        maze.growing = False
        until(lambda: maze.named() <= maze.pages().keys(), 90)
        running = [name for name in self.settings["dispatchers"] if name in self.processes]
        self.wait_for(lambda one: not (one.queued or one.leases or one.outbox), *running, at=at)

    def command(self, *words, **options):
        return orbweave(*words, "--config", self.config(), env=self.env, **options)

    def locality(self):
        logs = [self.log_of(name) for name in self.settings["dispatchers"]]
        return json.loads(orbweave("locality", "--json", *logs, check=True).stdout)["total"]

    def __exit__(self, failure, *_):
        ended = {name: process.returncode for name, process in self.processes.items() if process.poll() is not None}
        for process in self.processes.values():
            process.kill()
            process.wait()
        for log in sorted(self.folder.glob("*.log")) if failure or ended else ():
            lines = [line for line in log.read_text().splitlines() if '"event":"locality"' not in line]
            print(f"--- {log.name}", *lines[-15:], sep="\n")
        assert not ended, f"daemons ended by themselves: {ended}"


def text_of(url):
    """Unlike any other page, so that no site is taken for a trap."""
    chance = random.Random(url)
    return "<p>" + " ".join(f"w{chance.getrandbits(24):x}" for _ in range(60))


class Maze(Web):
    """Each site is a chain that grows for as long as a test needs. Each page of it also links to a leaf on another
    site that nothing else names, so a link that is lost is a page that is missing."""

    def __init__(self, sites=8):
        self.growing, self.sites, self.links = True, range(sites), {}
        super().__init__(self._answer, 0)
        for site in self.sites:  # in the order of their points, and spread evenly
            hosts = (f"127.0.1.{number}" for number in range(1, 255))
            self._serve(site, (next(h for h in hosts if int.from_bytes(point_of(h)) * sites >> 128 == site), 0))
        self.seeds = [self.url(site) for site in self.sites]

    def _answer(self, request):
        if request.path == "/robots.txt":
            return None
        links = []
        if self.growing and not request.path.startswith("/leaf"):
            step, others = int(request.path[1:] or 0), len(self.sites) - 1
            other = (request.site + 1 + step % others) % len(self.sites)
            links = [self.url(request.site, f"/{step + 1}"), self.url(other, f"/leaf-{request.site}-{step}")]
        return page(*self.links.setdefault(request.url, links), text=text_of(request.url))

    def mirror(self):
        """Serve the same sites in the caller's network namespace too."""
        for site in self.sites:
            self._serve(site, self._servers[site].server_address)

    def _serve(self, site, address):
        self._servers.append(server := _Server(address, self._handler(site)))
        threading.Thread(target=server.serve_forever, args=(5,), daemon=True).start()

    def named(self):
        return {*self.seeds, *itertools.chain.from_iterable(list(self.links.values()))}

    def domain(self, site):
        return self.url(site).split("/")[2].partition(":")[0]

    def sites_of(self, index, of=2):
        """Those that the dispatcher at this place in the configuration begins with."""
        return [site for site in self.sites if site * of // len(self.sites) == index]

    def since(self, moment, sites):
        return [request for request in list(self.requests) if request.site in sites and request.began > moment]

    def goes_on(self, sites=None, requests=2, timeout=60):
        """Wait for more requests to each of these sites."""
        now = time.time()
        until(lambda: all(len(self.since(now, [site])) >= requests for site in sites or self.sites), timeout)


@contextlib.contextmanager
def etcd_server(folder):
    """Yields its process, and the [etcd] table."""
    require("etcd")
    client, peer = (f"http://{free_address()}" for _ in range(2))
    command = [
        "etcd", f"--data-dir={folder}/etcd", f"--listen-client-urls={client}", f"--advertise-client-urls={client}",
        f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}",
    ]  # fmt: skip
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process, {"endpoints": [client]}
    finally:
        process.kill()
        process.wait()
