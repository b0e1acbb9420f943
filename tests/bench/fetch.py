"""CPU time of one fetch of 32 kB from nginx on loopback: `python -m tests.bench.fetch [ROW...]`."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import trio

from tests.unit.fetch_servers import make_certificate, run

TASKS = 16
ROWS = {  # name: (TLS, path, fetches, settings)
    "plain": (False, "/page", 8000, {}),
    "tls": (True, "/page", 4000, {}),
    "plain-new": (False, "/close", 2000, {}),
    "tls-new": (True, "/close", 400, {}),
    "httpx": (False, "/page", 1000, {"transport": "httpx"}),
    "http2": (True, "/page", 600, {"http2": True}),
}
CONFIG = """daemon off; master_process off; pid {0}/pid; error_log {0}/errors; events {{}}
http {{
  access_log off; keepalive_requests 1000000; root {0};
  client_body_temp_path {0}; proxy_temp_path {0}; fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0};
  ssl_certificate {0}/site.crt; ssl_certificate_key {0}/site.key; ssl_protocols TLSv1.3;
  server {{ {1} location /close {{ keepalive_timeout 0; }} }}
}}"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [sock.getsockname()[1] for sock in sockets]
    for sock in sockets:
        sock.close()
    return ports


def measure(folder, urls, fetches, settings):
    """The least of three rounds, in microseconds a fetch."""

    async def spider(fetcher, url):
        for _ in range(fetches // TASKS):
            assert (await fetcher.fetch(url)).size == 32_000

    async def rounds(fetcher):
        costs = []
        for _ in range(3):
            began = time.process_time()
            async with trio.open_nursery() as nursery:
                for url in urls:
                    nursery.start_soon(spider, fetcher, url)
            costs.append((time.process_time() - began) / (fetches // TASKS * TASKS) * 1e6)
        return min(costs)

    return run(folder, rounds, ca_file=str(folder / "site.crt"), **settings)


def main(folder):
    make_certificate(folder)
    for name in ("page", "close"):
        (folder / name).write_bytes(os.urandom(32_000))
    ports = free_ports(2 * TASKS)
    plain, secure = ports[:TASKS], ports[TASKS:]
    listen = "".join(f"listen 127.0.0.1:{port} {'ssl http2' * (port in secure)};" for port in ports)
    (folder / "conf").write_text(CONFIG.format(folder, listen))
    with subprocess.Popen(["nginx", "-e", folder / "errors", "-c", folder / "conf"]) as nginx:
        try:
            while not (folder / "pid").exists() and nginx.poll() is None:
                time.sleep(0.05)
            for name in sys.argv[1:] or ROWS:
                tls, path, fetches, settings = ROWS[name]
                urls = [f"http{'s' * tls}://127.0.0.1:{port}{path}" for port in (secure if tls else plain)]
                print(f"{name:12} {measure(folder, urls, fetches, settings):6.0f} µs")
        finally:
            nginx.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
