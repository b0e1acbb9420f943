"""Loopback servers for the fetcher's tests: a site that sends exactly the bytes it is given, and two proxies."""

import contextlib
import datetime
import ipaddress
import select
import socket
import ssl
import threading
import time
from typing import NamedTuple

import h2.config
import h2.connection
import h2.events
import trio
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from crawler.base.settings import CrawlSettings
from crawler.fetch.fetcher import Fetcher

OK = b"HTTP/1.1 200 OK\r\n"


class Request(NamedTuple):
    target: str
    headers: dict
    head: bytes


class Last(bytes):
    """A response after which the server closes the connection."""


def page(body=b"ok", *headers, status=200):
    lines = [f"HTTP/1.1 {status} X", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join(lines).encode("latin-1") + b"\r\n\r\n" + body


def slowly(*pieces, pause_s=0.01):
    for piece in pieces:
        yield piece
        time.sleep(pause_s)


def make_certificate(folder):
    """A self-signed certificate for site.test and loopback, as (its PEM file, its key's file)."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    names = [x509.DNSName("site.test"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(x509.SubjectAlternativeName(names), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "site.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "site.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return str(folder / "site.crt"), str(folder / "site.key")


def resolve_to(monkeypatch, *addresses):
    """Give every name these addresses, with no resolver asked. Returns the growing list of names looked up."""
    asked = []

    def getaddrinfo(name, *_, **__):
        asked.append(name)
        return [(0, 0, 0, "", (address, 0)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked


def run(folder, test, origins=None, opened=(), **settings):
    """Run `test(fetcher)` beside the fetcher's own task."""

    async def main():
        chosen = CrawlSettings(**{"allow_net": ("127.0.0.0/8",), "timeout": 5} | settings)
        fetcher = Fetcher(chosen, origins or {}, folder, opened)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fetcher.run)
            result = await test(fetcher)
            nursery.cancel_scope.cancel()
        return result

    return trio.run(main)


def fetch_all(folder, urls, options=None, **settings):
    async def test(fetcher):
        return [await fetcher.fetch(url, **options or {}) for url in urls]

    return run(folder, test, **settings)


class Server:
    def __init__(self, certificate=None, address="127.0.0.1", port=0, protocols=("http/1.1",)):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = socket.create_server((address, port), family=family)
        self.port = self._listener.getsockname()[1]
        self.connections, self.ended, self.server_names = 0, threading.Semaphore(0), []
        self._context = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self._context.load_cert_chain(*certificate)
            self._context.set_alpn_protocols(protocols)
            self._context.sni_callback = lambda _, name, __: self.server_names.append(name)
        host = f"[{address}]" if ":" in address else address
        self.origin = f"http{'s' * bool(certificate)}://{host}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def named(self, host="site.test"):
        return self.origin.replace("127.0.0.1", host)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                sock = self._listener.accept()[0]
                self.connections += 1
                threading.Thread(target=self._serve, args=[sock], daemon=True).start()

    def _serve(self, sock):
        with contextlib.suppress(OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._context:
                sock = self._context.wrap_socket(sock, server_side=True)
            self.handle(sock)
        sock.close()
        self.ended.release()


def read_request(sock):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (more := sock.recv(65536)):
            raise ConnectionError
        head += more
    first, *lines = head.decode("latin-1").split("\r\n")[:-2]
    headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
    return Request(first.split()[1], headers, head)


class Site(Server):
    """`answer` is bytes, or a function from a Request to bytes or to pieces, after which the server closes."""

    def __init__(self, answer, *args, **options):
        super().__init__(*args, **options)
        self._answer, self.requests = answer, []

    def handle(self, sock):
        while True:
            self.requests.append(request := read_request(sock))
            response = self._answer(request) if callable(self._answer) else self._answer
            for piece in [response] if isinstance(response, bytes) else response:
                sock.sendall(piece)
            if type(response) is not bytes:
                return


class Http2Site(Server):
    """Answers with its body; /reset breaks off after it, and /last ends the connection."""

    def __init__(self, body, certificate):
        super().__init__(certificate, protocols=["h2"])
        self._body, self.requests = body, []

    def handle(self, sock):
        state = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="latin-1"))
        state.initiate_connection()
        while data := sock.recv(65536):
            for event in state.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    self.requests.append(headers := dict(event.headers))
                    state.send_headers(event.stream_id, [(":status", "200"), ("set-cookie", "a=1"), ("x", "y")])
                    state.send_data(event.stream_id, self._body, end_stream=headers[":path"] != "/reset")
                    if headers[":path"] == "/reset":
                        state.reset_stream(event.stream_id)
                    if headers[":path"] == "/last":
                        sock.sendall(state.data_to_send())
                        return
            sock.sendall(state.data_to_send())


class _Proxy(Server):
    """Whatever it is asked for, it relays to `site` alone."""

    def __init__(self, site, *args, refusal=None):
        super().__init__(*args)
        self._site, self._refusal, self.asked, self.logins = site, refusal, [], []

    def _relay(self, client):
        with socket.socket() as upstream:
            upstream.connect(("127.0.0.1", self._site.port))
            while True:
                ready = select.select([client, upstream], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                (upstream if ready is client else client).sendall(data)


class HttpProxy(_Proxy):
    def handle(self, sock):
        request = read_request(sock)
        self.asked.append(request.target)
        self.logins.append(request.headers.get("proxy-authorization"))
        sock.sendall(page(status=self._refusal) if self._refusal else OK + b"\r\n")
        if not self._refusal:
            self._relay(sock)


class SocksProxy(_Proxy):
    def handle(self, sock):
        if 2 in sock.recv(16)[2:]:
            sock.sendall(b"\5\2")
            self.logins.append(sock.recv(600))
            sock.sendall(b"\1\0")
        else:
            sock.sendall(b"\5\0")
        request = sock.recv(300)
        address = ipaddress.ip_address(request[4:-2])
        self.asked.append(f"{address if request[3] == 1 else f'[{address}]'}:{int.from_bytes(request[-2:])}")
        for piece in slowly(bytes([5, self._refusal or 0, 0, 1, 0, 0]), bytes(4)):
            sock.sendall(piece)
        if not self._refusal:
            self._relay(sock)
