"""Politeness per address. An address's rate is cut into units, and a lease holds some until it has cooled down.

Each of n dispatchers has 1/n of every address's rate without asking. One that needs more borrows the parts of
the peers that do not use the address, and they stay off it until the loan has surely run out.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

WINDOW_S = 10
BORROWED_S = 5  # from asking; leases granted in that time begin their last fetch up to 5 s later
LENT_S = 13
_MAX_LOANS = 1000


@dataclass(frozen=True, slots=True)
class Share:
    address: str
    units: int
    pace_s: float


@dataclass(slots=True)
class _Use:
    units: int = 0
    leases: int = 0
    waiting: dict[bytes, None] = field(default_factory=dict)


class Addresses:
    def __init__(self) -> None:
        self._uses: dict[str, _Use] = {}
        self._contended: dict[str, _Use] = {}
        self._cooling: list[tuple[float, str, int]] = []
        self._short: dict[str, float] = {}  # addresses of which we want more, and until when
        self._borrowed: dict[str, dict[str, float]] = {}
        self._lent: dict[str, tuple[str, float]] = {}
        self.configure(0, 1)

    def configure(self, ip_delay_s: float, dispatchers: int) -> None:
        self._ip_delay_s, self._dispatchers = ip_delay_s, dispatchers
        self._capacity = min(max(int(1 / (ip_delay_s * dispatchers) + 1e-9), 1), 1000) if ip_delay_s else 1

    def take(self, address: str, key: bytes, gap_s: float, now: float) -> Share | None:
        """A share for a host that rests `gap_s` anyway. If there is none, `released` names the host later."""
        use = self._uses.setdefault(address, _Use())
        use.waiting.pop(key, None)
        parts = 1 + sum(until > now for until in self._borrowed.get(address, {}).values())
        period_s = self._capacity * self._ip_delay_s * self._dispatchers / min(parts, self._dispatchers)
        if period_s < WINDOW_S:  # so that units which start together fit the window too
            period_s = WINDOW_S / math.floor(WINDOW_S / period_s + 1e-9)
        wanted = math.ceil(period_s / max(gap_s, self._ip_delay_s) - 1e-9)
        fair = max(1, self._capacity // (use.leases + len(use.waiting) + 1))
        units = min(max(wanted, 1), fair, self._free(address, use, now))
        if self._dispatchers > 1 and (units < wanted or parts > 1) and len(self._short) < _MAX_LOANS:
            self._short[address] = now + WINDOW_S
        if units <= 0:
            use.waiting[key] = None
            self._contended[address] = use
            return None
        use.units += units
        use.leases += 1
        return Share(address, units, period_s / units)

    def give_back(self, share: Share, at: float) -> None:
        heapq.heappush(self._cooling, (at, share.address, share.units))

    def released(self, now: float) -> Iterator[bytes]:
        """The waiting hosts for which there is room now."""
        while self._cooling and self._cooling[0][0] <= now:
            _, address, units = heapq.heappop(self._cooling)
            use = self._uses[address]
            use.units -= units
            use.leases -= 1
            if not use.leases and address not in self._contended:
                del self._uses[address]
        for address, use in list(self._contended.items()):
            for _ in range(min(self._free(address, use, now), len(use.waiting))):
                del use.waiting[key := next(iter(use.waiting))]
                yield key
            if not use.waiting:
                del self._contended[address]
                if not use.leases:
                    del self._uses[address]

    def next_at(self, now: float) -> float:
        if not self._contended:
            return math.inf
        return min(self._cooling[0][0] if self._cooling else math.inf, now + 0.25)

    def _free(self, address: str, use: _Use, now: float) -> int:
        return 0 if self._lent.get(address, ("", 0))[1] > now else self._capacity - use.units

    def wanted(self, now: float) -> list[str]:
        self._short = {address: until for address, until in self._short.items() if until > now}
        self._borrowed = {address: loans for address, loans in self._borrowed.items() if address in self._short}
        return list(self._short)

    def lend(self, peer: str, addresses: Iterable[str], now: float) -> list[str]:
        self._lent = {address: loan for address, loan in self._lent.items() if loan[1] > now}
        free = [a for a in addresses if a not in self._uses and self._lent.get(a, (peer, 0))[0] == peer]
        self._lent.update(dict.fromkeys(free, (peer, now + LENT_S)))
        return free

    def borrow(self, peer: str, addresses: Iterable[str], asked_at: float) -> None:
        for address in addresses:
            self._borrowed.setdefault(address, {})[peer] = asked_at + BORROWED_S
