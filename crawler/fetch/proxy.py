"""A tunnel through an HTTP or SOCKS 5 proxy, to an address that the guard has passed. The proxy never sees a name.

Plain http is tunnelled too: given `GET http://ADDRESS/`, a proxy replaces Host with the address (RFC 9112, 3.2.2),
and we would archive some other site. httpcore's proxies cannot do that, nor name an IPv6 address in CONNECT.
"""

import base64
from ipaddress import ip_address
from urllib.parse import unquote_to_bytes, urlsplit

from crawler.base.capture import Fault
from crawler.base.errors import UserError
from crawler.fetch.failures import FetchError
from crawler.fetch.head import read_head
from crawler.fetch.line import Line

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_LOGIN_REFUSED = "proxy refused the login"
_NO_TUNNEL = "proxy gave no tunnel"


class Proxy:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self.scheme, self.port = parts.scheme, parts.port or _PORTS[parts.scheme]
            self._login = [unquote_to_bytes(part or "") for part in (parts.username, parts.password)]
            if not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError
            if self.scheme.startswith("socks") and max(map(len, self._login)) > 255:
                raise ValueError
        except (ValueError, KeyError):  # the URL is not shown, since it may hold a password
            raise UserError(
                "bad value for proxy: expected SCHEME://[USER:PASSWORD@]HOST[:PORT], with any / ? # in the password "
                "percent-encoded"
            ) from None
        self.host = _bracketed(parts.hostname)

    async def tunnel(self, line: Line, address: str, port: int) -> None:
        await (self._socks if self.scheme.startswith("socks") else self._connect)(line, address, port)

    async def _connect(self, line: Line, address: str, port: int) -> None:
        place = f"{_bracketed(address)}:{port}"
        request = f"CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n".encode()
        if any(self._login):
            request += b"Proxy-Authorization: Basic %b\r\n" % base64.b64encode(b":".join(self._login))
        await line.send(request + b"\r\n")
        status = (await read_head(line))[0].status
        if status == 407:
            raise FetchError(Fault.UNREACHABLE, _LOGIN_REFUSED)
        if status >= 300:
            hint = f"; it must allow CONNECT to port {port}" if status in (403, 405, 501) else ""
            raise FetchError(Fault.UNREACHABLE, _NO_TUNNEL, f"it answered {status} for {place}{hint}")

    async def _socks(self, line: Line, address: str, port: int) -> None:
        """RFC 1928, and RFC 1929 for the login."""
        await line.send(b"\5\2\0\2" if any(self._login) else b"\5\1\0")
        if (choice := await _at_least(line, 2)) == b"\5\2":
            await line.send(b"\1" + b"".join(bytes([len(part)]) + part for part in self._login))
            accepted = (await _at_least(line, 2))[1] == 0
        else:
            accepted = choice == b"\5\0"
        if not accepted:
            raise FetchError(Fault.UNREACHABLE, _LOGIN_REFUSED)
        target = ip_address(address)
        await line.send(b"\5\1\0" + (b"\1" if target.version == 4 else b"\4") + target.packed + port.to_bytes(2))
        reply = await _at_least(line, 5)
        if reply[1]:
            raise FetchError(Fault.UNREACHABLE, _NO_TUNNEL, f"SOCKS reply {reply[1]} for {_bracketed(address)}:{port}")
        await _at_least(line, 6 + {1: 4, 4: 16}.get(reply[3], 1 + reply[4]) - len(reply))


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


async def _at_least(line: Line, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := await line.receive()):
            raise FetchError(Fault.UNREACHABLE, _NO_TUNNEL, "it closed the connection")
        data += more
    return data
