"""Operators' rules, for a domain or for the cluster. Every dispatcher has them all, and the highest version wins."""

from dataclasses import dataclass

from crawler.base.domains import point_of
from crawler.wire import peer_pb2 as pb
from dispatcher.store import keys
from dispatcher.store.store import Store

CLUSTER = point_of("")
BLOCKED = "blocked by an operator"


@dataclass(slots=True)
class DomainRules:
    latest: pb.Rule
    paused: float | None = None
    blocked: float | None = None
    delay: float | None = None
    ignore_traps: float | None = None
    unblocked_at: float = 0  # what was archived before then may have been taken down

    @property
    def hold(self) -> str:
        return BLOCKED if self.blocked else "paused by an operator" if self.paused else ""

    @property
    def in_force(self) -> bool:
        return bool(self.hold or self.ignore_traps) or self.delay is not None


NO_RULES = DomainRules(pb.Rule())


class Rules:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.by_point: dict[bytes, DomainRules] = {}
        for _, value in store.rows(*keys.under(keys.RULE)):
            self._apply(pb.Rule.FromString(value))

    def of(self, key: bytes) -> DomainRules:
        """`key` is a point or a host's key."""
        return self.by_point.get(key[:16], NO_RULES) if self.by_point else NO_RULES

    def learn(self, rule: pb.Rule) -> bool:
        key = keys.RULE + f"{rule.domain}\0{rule.name}".encode()
        old = pb.Rule.FromString(self._store.get(key) or b"")
        if (rule.version, rule.value) <= (old.version, old.value):
            return False
        self._store.pending[key] = rule.SerializeToString()
        self._apply(rule)
        return True

    def _apply(self, rule: pb.Rule) -> None:
        rules = self.by_point.setdefault(point_of(rule.domain), DomainRules(rule))
        setattr(rules, rule.name, rule.value if rule.HasField("value") else None)
        if rule.name == "blocked":
            rules.unblocked_at = rule.version / 1000
        if rule.version >= rules.latest.version:
            rules.latest = rule
