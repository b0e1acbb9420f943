"""What every dispatcher must know: the scope and the operators' rules.

Each store numbers the facts that began with it, and keeps all that it has learnt. So a count for each store says
what a dispatcher knows, and any peer can fill the gap.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from crawler.wire import peer_pb2 as pb
from dispatcher.frontier.core import Core
from dispatcher.store import keys

_ROOTS, _BATCH_BYTES = 200, 1 << 17


def _key(incarnation: str, number: int) -> bytes:
    return keys.FACT + incarnation.encode() + number.to_bytes(6)


class Facts:
    def __init__(self, core: Core, rule_changed: Callable[[pb.Rule], None]) -> None:
        self._core, self._rule_changed = core, rule_changed
        self.known = core.ledger.facts

    def add_roots(self, roots: Sequence[str]) -> None:
        for start in range(0, len(roots), _ROOTS):
            self._state(pb.Fact(roots=roots[start : start + _ROOTS]))

    def add_rule(self, rule: pb.Rule, now: float) -> None:
        latest = max((rules.latest.version for rules in self._core.rules.by_point.values()), default=0)
        rule.version = max(int(now * 1000), latest + 1)
        self._state(pb.Fact(rule=rule))

    def _state(self, fact: pb.Fact) -> None:
        fact.incarnation = self._core.ledger.incarnation
        fact.number = self.known.get(fact.incarnation, 0) + 1
        self.learn((fact,))

    def learn(self, facts: Iterable[pb.Fact]) -> None:
        core = self._core
        for fact in facts:
            incarnation, number = fact.incarnation, fact.number
            if number != self.known.get(incarnation, 0) + 1:
                continue
            self.known[incarnation] = number
            core.store.pending[_key(incarnation, number)] = fact.SerializeToString()
            for root in fact.roots:
                core.scope.add_root(core.sites.of(root), root)
            if fact.HasField("rule") and core.rules.learn(fact.rule):
                self._rule_changed(fact.rule)

    def covers(self, theirs: Mapping[str, int]) -> bool:
        return all(self.known.get(incarnation, 0) >= number for incarnation, number in theirs.items())

    def lacking(self, theirs: Mapping[str, int]) -> int:
        return sum(max(number - theirs.get(incarnation, 0), 0) for incarnation, number in self.known.items())

    def next_for(self, theirs: Mapping[str, int]) -> list[pb.Fact]:
        facts: list[pb.Fact] = []
        size = 0
        for incarnation, number in self.known.items():
            start, stop = _key(incarnation, theirs.get(incarnation, 0) + 1), _key(incarnation, number + 1)
            for _, value in self._core.store.rows(start, stop, 32) if start < stop else ():
                facts.append(pb.Fact.FromString(value))
                if (size := size + len(value)) > _BATCH_BYTES:
                    return facts
        return facts
