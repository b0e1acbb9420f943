"""A web of real pages for benchmarks, served by nginx and dnsmasq in a network namespace that holds nothing else.

Needs root, and Debian's nginx-light, libnginx-mod-http-echo, dnsmasq-base, python3.11-doc and postgresql-doc-15.
"""

import contextlib
import gzip
import itertools
import os
import random
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import turbohtml

from tests.product import until

CACHE = Path(tempfile.gettempdir(), "orbweave-bench")
MANUALS = ("python3.11/html", "postgresql-doc-15/html")
SUFFIX = "blogspot.com"  # a public suffix: each name under it is a domain, and one certificate covers them all
EDITIONS = 100  # hosts whose numbers end in the same two digits serve the same pages
SEED = int(os.environ.get("WEB_SEED", "1"))


def host(number):
    return f"h{number:07}.{SUFFIX}"


def address(number):
    return f"127.{2 + number // 62500}.{number // 250 % 250}.{number % 250 + 1}"


def seal():
    """Start this module again with loopback as its only network. Returns a scratch folder in memory."""
    if not os.environ.get("BENCH_SEALED"):
        module = sys.modules["__main__"].__spec__.name
        command = ["unshare", "--net", "--mount", sys.executable, "-m", module, *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {"BENCH_SEALED": "1"})
    work = CACHE / "work"
    work.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", work], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name, text in (
        ("resolv.conf", "nameserver 127.0.0.1\n"),
        ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
    ):
        (work / name).write_text(text)
        subprocess.run(["mount", "--bind", work / name, f"/etc/{name}"], check=True)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    return work


def site(pages, editions=EDITIONS, neighbours=0):
    """Manual pages, without requisites, whose anchors lead to each other; a tenth to the first `neighbours` hosts."""
    root = CACHE / f"site-{pages}-{editions}-{neighbours}-{SEED}"
    if (root / "done").exists():
        return root
    rng = random.Random(SEED)
    sources = [path for manual in MANUALS for path in sorted(Path("/usr/share/doc", manual).rglob("*.html"))]
    sources = [path for path in sources if path.stat().st_size < 200_000]
    for edition, number in itertools.product(range(editions), range(pages)):
        document = turbohtml.parse(rng.choice(sources).read_bytes()).remove("img,link,script,object,form,base,meta")
        targets = {}
        for anchor in document.select("a[href]"):
            path, mark, fragment = anchor.attr("href").partition("#")
            away = f"//{host(rng.randrange(neighbours))}/" if neighbours and rng.random() < 0.1 else ""
            anchor.attrs["href"] = (
                (path and targets.setdefault(path, f"{away}p{rng.randrange(pages)}.html")) + mark + fragment
            )
        onward = "".join(f'<a href="p{n}.html">more</a>' for n in range(4 * number + 1, 4 * number + 5) if n < pages)
        name = "-".join("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(3))
        file = root / f"{edition:02}/p{number}.html"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(body := f"{document.html}<p>{name}{onward}".encode())
        file.with_suffix(".html.gz").write_bytes(gzip.compress(body, 6))
    (root / "done").touch()
    return root


@contextlib.contextmanager
def running(command, **options):
    process = subprocess.Popen([str(word) for word in command], start_new_session=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Served:
    work: Path
    scheme: str
    hosts: int

    def seeds(self):
        file = self.work / "seeds.txt"
        file.write_text("".join(f"{self.scheme}://{host(n)}/p0.html\n" for n in range(self.hosts)))
        return file

    def requests(self):
        """(began, ended, host, path, status) of each since the last call."""
        time.sleep(0.4)
        log = self.work / "access.log"
        rows = [line.split() for line in log.read_text().splitlines()]
        log.write_text("")
        return [(float(end) - float(took), float(end), name, path, status) for end, took, name, path, status in rows]


@contextlib.contextmanager
def serving(work, root, hosts, *, secure=False, packed=False, latency_s=0, dead=0.0):
    """Of the `dead` share of the hosts, half have no name, and half lead to a socket that never answers."""
    lost = random.Random(SEED).sample(range(hosts), int(hosts * dead))
    where = {n: address(n) for n in range(hosts)} | {n: "::1" * (turn % 2) for turn, n in enumerate(lost)}
    (work / "names").write_text("".join(f"{ip} {host(n)}\n" for n, ip in where.items() if ip))
    subprocess.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem "
        f"-subj /CN=bench -addext subjectAltName=DNS:*.{SUFFIX}".split(), cwd=work, check=True, capture_output=True,
    )  # fmt: skip
    wait = f"location / {{ echo_sleep {latency_s}; echo_exec @late; }} location @late {{ }}" if latency_s else ""
    (work / "nginx.conf").write_text(f"""
        load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
        daemon off; user root; pid {work}/nginx.pid; error_log /dev/null; events {{ worker_connections 15000; }}
        http {{
            types {{ text/html html; }} sendfile on; keepalive_requests 1000000;
            gzip_static {"on" if packed else "off"};
            log_format short '$msec $request_time $host $request_uri $status';
            access_log {work}/access.log short buffer=64k flush=100ms;
            server {{
                listen 80 backlog=10000; listen 443 ssl backlog=10000; ssl_protocols TLSv1.2 TLSv1.3;
                ssl_certificate {work}/ca.pem; ssl_certificate_key {work}/key.pem;
                server_name "~(?<edition>\\d\\d)\\."; root {root}/$edition; {wait}
            }}
        }}""")
    dns = f"dnsmasq -k -C /dev/null --no-resolv --no-hosts -H {work}/names --local=/#/ -u root -x {work}/dns.pid"
    silent = socket.create_server(("::1", 443), family=socket.AF_INET6)
    with silent, running(dns.split()), running(["nginx", "-c", work / "nginx.conf"]):
        until(lambda: listens(443) and listens(53))
        yield Served(work, "https" if secure else "http", hosts)


def family(pid):
    children = (Path(task, "children").read_text().split() for task in Path(f"/proc/{pid}/task").iterdir())
    return [pid, *(member for some in children for child in some for member in family(int(child)))]


def memory_mb(pid, field="Rss"):
    """Of one process; `field` is a line of its smaps_rollup."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6


def cpu_s(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


@dataclass
class Run:
    began: float
    wall_s: float
    cpu_s: float
    peak_mb: float


def timed(command, limit_s, **options):
    before, began, peak_mb = sum(os.times()[2:4]), time.time(), 0
    with running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        while process.poll() is None and time.time() < began + limit_s:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                peak_mb = max(peak_mb, sum(map(memory_mb, family(process.pid))))
                process.wait(1)
        wall_s = time.time() - began
    return Run(began, wall_s, sum(os.times()[2:4]) - before, peak_mb)
