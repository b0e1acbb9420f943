"""Telling an outage of our own network from hosts that are dead.

Origins that answered lately are witnesses. When one falls silent, or other hosts fail and none answers, the witnesses
are asked again. If two are silent the network is down: only probes go out, and the first answer pardons the hosts
that failed. It also strikes off the silent witnesses, so a host that really is dead cannot earn pardons for ever.
"""

_QUIET_S = 2
_DOUBT_S = 60  # if no second witness can be asked in this time, the failures stand
_WITNESSES = 8


class Outage:
    def __init__(self) -> None:
        self._witnesses: dict[bytes, str] = {}  # host key: origin, the next to be asked first
        self._failed: dict[bytes, None] = {}
        self._silent: set[bytes] = set()
        self._answered_at = self._probe_at = self._doubted_at = 0.0

    @property
    def down(self) -> bool:
        return len(self._silent) >= 2

    @property
    def suspected(self) -> bool:
        known = len(self._witnesses)
        return known >= 2 and (bool(self._silent) or len(self._failed) >= min(3, known))

    def recall(self, key: bytes, origin: str) -> None:
        """An origin that answered in an earlier run, for a run that begins during an outage."""
        if len(self._witnesses) < _WITNESSES:
            self._witnesses.setdefault(key, origin)

    def answered(self, key: bytes, origin: str, now: float) -> list[bytes]:
        """Returns the hosts to pardon."""
        pardoned = self._acquit() if self._failed else []
        self._answered_at = now
        self._witnesses.pop(key, None)
        self._witnesses[key] = origin
        if len(self._witnesses) > _WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]
        return pardoned

    def _acquit(self) -> list[bytes]:
        pardoned = list(self._failed) if self.down else []
        for key in self._silent:
            del self._witnesses[key]
        self._failed.clear()
        self._silent.clear()
        self._probe_at = self._doubted_at = 0
        return pardoned

    def failed(self, key: bytes, origin: str = "") -> None:
        """A host gave no answer: for one URL, or for the whole of `origin`."""
        if self._witnesses.get(key) == origin:
            self._silent.add(key)
        if len(self._failed) < 100_000:
            self._failed[key] = None

    def probe_at(self) -> float:
        return max(self._probe_at, self._answered_at + _QUIET_S)

    def probes(self, now: float) -> list[tuple[bytes, str]]:
        """The witnesses to ask now, by turns. The longer it lasts the rarer they are, down to every 30 s."""
        if not self.suspected or now < self.probe_at():
            return []
        self._doubted_at = self._doubted_at or now
        if not self.down and now - self._doubted_at > _DOUBT_S:
            self._acquit()
            return []
        self._probe_at = now + min(max((now - self._doubted_at) / 10, _QUIET_S), 30)
        asked = [witness for witness in self._witnesses.items() if self.down or witness[0] not in self._silent][:2]
        for key, origin in asked:
            del self._witnesses[key]
            self._witnesses[key] = origin
        return asked
