"""A scripted web on loopback. An IP literal is its own domain, so each site is an address in 127.0.0.0/8."""

import contextlib
import http.server
import itertools
import threading
import time
from collections import Counter
from dataclasses import dataclass


@dataclass
class Request:
    site: int
    path: str
    url: str
    headers: dict
    began: float
    ended: float = 0


def page(*links, text="", status=200, type="text/html", **headers):
    """A response: (status, headers, body). Keyword headers are written with _ for -."""
    body = (
        text if isinstance(text, bytes) else (text + "".join(f'<a href="{link}">link</a>' for link in links)).encode()
    )
    return status, {"Content-Type": type, **{name.replace("_", "-"): value for name, value in headers.items()}}, body


MISSING = page(status=404)


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):
        self.socket.bind(self.server_address)  # without the reverse look-up that HTTPServer makes
        self.server_address = self.socket.getsockname()

    def handle_error(self, *_):
        pass  # crawlers are killed in mid-request


class Web(contextlib.AbstractContextManager):
    """`answer(request)` gives a response as `page` makes, with bytes or an iterator of bytes as its body;
    None for a 404; or False to hang up."""

    def __init__(self, answer, sites=1):
        self.answer, self.requests, self._servers = answer, [], []
        for site in range(sites):
            server = _Server((f"127.0.{1 + site // 250}.{site % 250 + 1}", 0), self._handler(site))
            self._servers.append(server)
            threading.Thread(target=server.serve_forever, args=(5,), daemon=True).start()

    def url(self, site=0, path="/"):
        return "http://{}:{}{}".format(*self._servers[site].server_address, path)

    def pages(self):
        """How often each URL other than robots.txt was requested."""
        return Counter(request.url for request in self.requests if request.path != "/robots.txt")

    def shortest_rest(self):
        """The least time, on any site, from the answer to one request to the arrival of the next."""
        requests = sorted(self.requests, key=lambda request: (request.site, request.began))
        return min(b.began - (a.ended or a.began) for a, b in itertools.pairwise(requests) if a.site == b.site)

    def _handler(self, site):
        web = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_GET(self):
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(site, self.path, web.url(site, self.path), headers, time.time())
                web.requests.append(request)
                response = web.answer(request)
                request.ended = time.time()
                if response is False:
                    self.close_connection = True
                    return
                status, headers, body = response or MISSING
                whole = isinstance(body, bytes)
                self.send_response(status)
                for name, value in (
                    headers | ({"Content-Length": len(body)} if whole else {"Connection": "close"})
                ).items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in [body] if whole else body:
                    self.wfile.write(piece)

            def log_message(self, *_):
                pass

        return Handler

    def __exit__(self, *_):
        for server in self._servers:
            threading.Thread(target=lambda s=server: (s.shutdown(), s.server_close()), daemon=True).start()
