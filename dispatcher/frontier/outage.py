"""Telling an outage of our own network from hosts that are dead.

When hosts fail one after another and none answers, origins that answered lately are asked again. If two of those
fail too, the network is down: only probes go out, and when one succeeds the hosts that failed are pardoned.
"""

_QUIET_S = 2
_WITNESSES = 8


class Outage:
    def __init__(self) -> None:
        self._witnesses: dict[bytes, str] = {}  # host key: origin, the most recent last
        self._failed: dict[bytes, None] = {}
        self._silent: set[bytes] = set()
        self._answered_at = self._probe_at = 0.0

    @property
    def down(self) -> bool:
        return len(self._silent) >= 2

    @property
    def suspected(self) -> bool:
        return len(self._witnesses) >= 2 and len(self._failed) >= min(3, len(self._witnesses))

    def answered(self, key: bytes, origin: str, now: float) -> list[bytes]:
        """Returns the hosts to pardon."""
        pardoned = list(self._failed) if self._silent else []
        self._failed.clear()
        self._silent.clear()
        self._answered_at, self._probe_at = now, 0
        self._witnesses.pop(key, None)
        self._witnesses[key] = origin
        if len(self._witnesses) > _WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]
        return pardoned

    def failed(self, key: bytes, *, probe: bool) -> None:
        if probe:
            self._silent.add(key)
        elif len(self._failed) < 100_000:
            self._failed[key] = None

    def probe_at(self) -> float:
        return max(self._probe_at, self._answered_at + _QUIET_S)

    def probes(self, now: float) -> list[tuple[bytes, str]]:
        """The witnesses to ask now, by turns. The longer it lasts the rarer they are, down to every 30 s."""
        if not self.suspected or now < self.probe_at():
            return []
        self._probe_at = now + min(max((now - self._answered_at) / 10, _QUIET_S), 30)
        asked = list(self._witnesses.items())[:2]
        for key, origin in asked:
            del self._witnesses[key]
            self._witnesses[key] = origin
        return asked

    def dismiss(self) -> None:
        """No witness could be asked, so the failures stand."""
        if not self._silent:
            self._failed.clear()
