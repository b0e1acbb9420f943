"""Politeness per address. An address's rate is cut into units, and a unit starts at most one request in a period.

A lease uses its units by turns, so they come back one by one. Each of a cluster's n dispatchers has 1/n of every
address's units without asking. One that needs more borrows those of the peers that do not use the address, and they
stay off it until the loan has surely run out.
"""

import bisect
import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

WINDOW_S = 10
BORROWED_S = 5  # from asking
LENT_S = BORROWED_S + 8 + 5  # a lease may take 8 s to reach its pool, which begins fetches for 5 s more
_MAX_LOANS = 1000
_ROUNDING_S = 1e-6
Loans = dict[str, tuple[str, float]]  # by address: to whom, and until when


@dataclass(frozen=True, slots=True)
class Share:
    address: str
    units: int
    pace_s: float


@dataclass(slots=True)
class _Use:
    units: int = 0
    leases: int = 0
    cooling: list[float] = field(default_factory=list)  # when each unit that came back is free, in order
    waiting: dict[bytes, None] = field(default_factory=dict)


class Addresses:
    def __init__(self) -> None:
        self._uses: dict[str, _Use] = {}
        self._contended: dict[str, _Use] = {}
        self._cooled: list[tuple[float, str]] = []  # a heap of the times at which a use may be over
        self._short: dict[str, float] = {}  # addresses of which we want more, and until when
        self._borrowed: dict[str, dict[str, float]] = {}
        self.lent: Loans = {}
        self._unknown_until = -math.inf
        self.configure(0, 1)

    def configure(self, ip_delay_s: float, dispatchers: int) -> None:
        self._ip_delay_s, self._dispatchers = ip_delay_s, dispatchers
        self._capacity = min(max(int(1 / (ip_delay_s * dispatchers) + 1e-9), 1), 1000) if ip_delay_s else 1
        self._period_s = self._capacity * ip_delay_s * dispatchers
        if 0 < self._period_s < WINDOW_S:  # so that units which start together fit the window too
            self._period_s = WINDOW_S / math.floor(WINDOW_S / self._period_s + 1e-9)

    def resume(self, lent: Loans, used_until: float) -> None:
        """An earlier run made these loans, and may have used any unit until then."""
        self.lent, self._unknown_until = lent, used_until

    def take(self, address: str, key: bytes, gap_s: float, now: float) -> Share | None:
        """A share for a host that rests `gap_s` anyway. If there is none, `released` names the host later."""
        use = self._uses.setdefault(address, _Use())
        use.waiting.pop(key, None)
        total = self._total(address, now)
        wanted = max(math.ceil(self._period_s / max(gap_s, self._ip_delay_s) - 1e-9), 1)
        fair = max(1, total // (use.leases + len(use.waiting) + 1))
        units = self._draw(use, self._free(address, use, now), min(wanted, fair), now)
        if self._dispatchers > 1 and (units < wanted or total > self._capacity) and len(self._short) < _MAX_LOANS:
            self._short[address] = now + WINDOW_S
        if not units:
            use.waiting[key] = None
            self._contended[address] = use
            return None
        use.units += units
        use.leases += 1
        return Share(address, units, self._period_s / units)

    def _draw(self, use: _Use, free: int, most: int, now: float) -> int:
        """Take the free units, and those that will be free by their turn."""
        if free <= 0:
            return 0
        units = min(free, most)
        for free_at in use.cooling:
            if units + 1 > (most := min(most, int(units * self._period_s / max(free_at - now - _ROUNDING_S, 1e-9)))):
                break
            units += 1
        del use.cooling[: max(units - free, 0)]
        return units

    def give_back(self, share: Share, at: float) -> None:
        """`at` is when the lease could have begun its next request."""
        use = self._uses[share.address]
        use.units -= share.units
        use.leases -= 1
        use.cooling += (at + turn * share.pace_s for turn in range(share.units))
        use.cooling.sort()
        heapq.heappush(self._cooled, (use.cooling[-1], share.address))

    def released(self, now: float) -> Iterator[bytes]:
        """The waiting hosts for which there is room now."""
        while self._cooled and self._cooled[0][0] <= now:
            self._drop_if_idle(heapq.heappop(self._cooled)[1], now)
        for address, use in list(self._contended.items()):
            for _ in range(min(self._free(address, use, now), len(use.waiting))):
                del use.waiting[key := next(iter(use.waiting))]
                yield key
            if not use.waiting:
                del self._contended[address]
                self._drop_if_idle(address, now)

    def _drop_if_idle(self, address: str, now: float) -> None:
        use = self._uses.get(address)
        if use and not (use.leases or address in self._contended or (use.cooling and use.cooling[-1] > now)):
            del self._uses[address]

    def next_at(self, now: float) -> float:
        soonest = (use.cooling[0] if use.cooling else math.inf for use in self._contended.values())
        return min((min(at, now + 0.25) for at in soonest), default=math.inf)

    def _total(self, address: str, now: float) -> int:
        loans = sum(until > now for until in self._borrowed.get(address, {}).values())
        return self._capacity * min(1 + loans, self._dispatchers)

    def _free(self, address: str, use: _Use, now: float) -> int:
        del use.cooling[: bisect.bisect_right(use.cooling, now)]
        if now < max(self._unknown_until + self._period_s, self.lent.get(address, ("", 0))[1]):
            return 0
        return self._total(address, now) - use.units - len(use.cooling)

    def wanted(self, now: float) -> list[str]:
        self._short = {address: until for address, until in self._short.items() if until > now}
        self._borrowed = {address: loans for address, loans in self._borrowed.items() if address in self._short}
        return list(self._short)

    def lend(self, peer: str, addresses: Iterable[str], now: float) -> list[str]:
        """`lent` must be made durable before the peer is told."""
        self.lent = {address: loan for address, loan in self.lent.items() if loan[1] > now}
        if now < self._unknown_until + self._period_s:
            return []
        free = [a for a in addresses if a not in self._uses and self.lent.get(a, (peer, 0))[0] == peer]
        self.lent.update(dict.fromkeys(free, (peer, now + LENT_S + self._period_s)))
        return free

    def borrow(self, peer: str, addresses: Iterable[str], asked_at: float) -> None:
        for address in addresses:
            self._borrowed.setdefault(address, {})[peer] = asked_at + BORROWED_S
