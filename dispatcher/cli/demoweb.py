"""A made-up web with a chosen closure, served only at its own addresses. The same arguments give the same web."""

import contextlib
import random
from collections.abc import AsyncIterator, Mapping

import trio

_MAX_REQUEST_BYTES = 2**14


def loopback_sites(count: int) -> dict[str, str]:
    """Hosts that need no name server, with their addresses: an IP literal is a domain of its own."""
    return {address: address for n in range(count) for address in [f"127.77.{n // 250}.{n % 250 + 1}"]}


class Web:
    """`pages` pages on each site. Each has `links` distinct links, which stay on its site with chance `closure`."""

    def __init__(self, sites: Mapping[str, str], pages: int, closure: float, links: int = 20) -> None:
        self.sites, self.pages, self.closure, self.links = sites, pages, closure, links
        self.port = 0
        self._hosts = list(sites)
        self._numbers = {self._path(page): page for page in range(pages)}

    @staticmethod
    def _path(page: int) -> str:
        return f"/articles/{page}.html" if page else "/"

    def url(self, host: str, page: int = 0) -> str:
        return f"http://{host}:{self.port}{self._path(page)}"

    def targets(self, host: str, page: int) -> list[tuple[str, int]]:
        chance = random.Random(f"{host} {page}")
        near = sum(chance.random() < self.closure for _ in range(self.links))
        # Drawing from one site or page fewer, and stepping over our own, leaves out links to self.
        found = [(host, n + (n >= page)) for n in chance.sample(range(self.pages - 1), near)]
        own = self._hosts.index(host)
        for n in chance.sample(range((len(self._hosts) - 1) * self.pages), self.links - near):
            site, target = divmod(n, self.pages)
            found.append((self._hosts[site + (site >= own)], target))
        return found

    def _answer(self, head: str) -> bytes:
        request, *fields = head.lower().split("\r\n")
        host = next((field[5:].strip().partition(":")[0] for field in fields if field.startswith("host:")), "")
        page = self._numbers.get(request.partition(" ")[2].partition(" ")[0])
        status, body = "404 Not Found", ""
        if page is not None and host in self.sites:
            items = "".join(f'<li><a href="{self.url(*to)}">Page {to[1]}</a>\n' for to in self.targets(host, page))
            status, body = "200 OK", f"<!doctype html><title>Page {page} of {host}</title>\n<ul>\n{items}</ul>\n"
        return f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    async def _converse(self, stream: trio.SocketStream) -> None:
        pending = b""
        with contextlib.suppress(trio.BrokenResourceError):
            while len(pending) < _MAX_REQUEST_BYTES and (data := await stream.receive_some()):
                *heads, pending = (pending + data).split(b"\r\n\r\n")
                for head in heads:
                    await stream.send_all(self._answer(head.decode("latin-1")))

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Listen at every site's address, on one free port."""
        async with contextlib.AsyncExitStack() as stack:
            listeners: list[trio.SocketListener] = []
            for address in dict.fromkeys(self.sites.values()):
                [listener] = await trio.open_tcp_listeners(self.port, host=address)
                listeners.append(await stack.enter_async_context(listener))
                self.port = listener.socket.getsockname()[1]
            async with trio.open_nursery() as nursery:
                nursery.start_soon(trio.serve_listeners, self._converse, listeners)
                yield
                nursery.cancel_scope.cancel()
