"""Which addresses may be connected to: public ones, and what the operator opened.

The list is ours because `ipaddress.is_global` differs between Python releases and passes multicast.
"""

from collections.abc import Collection, Iterable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from crawler.base.capture import Fault
from crawler.fetch.failures import FetchError

_GLOBAL_V6 = ip_network("2000::/3")
_CARRY_V4 = [ip_network(net) for net in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]  # mapped, NAT64, compatible
_PRIVATE = [
    ip_network(net)
    for net in (
        *("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16"),  # this machine and its link
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),  # private and shared
        *("192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "2001::/23"),  # protocols (Teredo too) and benchmarks
        *("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"),  # documentation
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "168.63.129.16/32",  # Azure's host agent, which only looks public
    )
]


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address) or int(address) <= 1:  # :: and ::1 carry nothing
        return address
    if any(address in net for net in _CARRY_V4):
        return IPv4Address(address.packed[12:])
    return address.sixtofour or address


class Guard:
    def __init__(self, allow_net: Iterable[str], opened: Collection[tuple[str, int]] = ()) -> None:
        self._allowed = [ip_network(net) for net in allow_net]
        self._opened = frozenset(opened)

    def allowed(self, host: str, port: int, addresses: Sequence[str]) -> list[str]:
        """Those of a host's addresses that may be used. Raises FetchError if there is none."""
        if (host, port) in self._opened:
            return list(addresses)
        if allowed := [address for address in addresses if self._permits(address)]:
            return allowed
        first = _unwrapped(ip_address(addresses[0].partition("%")[0]))
        detail = f"{addresses[0]} is not public; --allow-net {first}/{first.max_prefixlen} opens it"
        raise FetchError(Fault.REFUSED, "private address", detail)

    def _permits(self, text: str) -> bool:
        outer = ip_address(text)
        address = _unwrapped(outer)
        if any(address in net or outer in net for net in self._allowed):
            return True
        return (address.version == 4 or address in _GLOBAL_V6) and not any(address in net for net in _PRIVATE)
