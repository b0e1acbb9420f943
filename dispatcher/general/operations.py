"""The Admin calls that change the range map. They run one at a time, as a series of transfers."""

import contextlib
import functools
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import trio
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from crawler.base.domains import point_of
from crawler.base.errors import Code, Refusal
from crawler.base.logs import log
from crawler.wire import admin_pb2 as pb
from crawler.wire import peer_pb2 as peer
from crawler.wire.bridge import Caller, Handler
from dispatcher.admin.requests import domain_in, span_in
from dispatcher.exchange.rangemap import hex_span, within
from dispatcher.general import balance
from dispatcher.general.balance import Step
from dispatcher.store.keys import EVERYTHING, Span

if TYPE_CHECKING:
    from dispatcher.general.daemon import General

Plan = Callable[[Any], Awaitable[list[Step]]]
_EMPTYING_S = 600


class Operations:
    def __init__(self, general: "General") -> None:
        self._general, self._agreement = general, general.agreement
        self.lock = trio.Lock()

    def calls(self) -> dict[str, Handler]:
        async def run(method: str, plan: Plan, request: Message, caller: Caller) -> pb.Moves:
            if self._agreement.map.provisional:
                raise Refusal(Code.UNAVAILABLE, "the general dispatcher has yet to reach a regional one")
            log(
                "admin", method=method, by=caller.name, request=MessageToDict(request, preserving_proto_field_name=True)
            )
            async with self.lock:
                await self._general.transfer_ended()
                steps = await plan(request)
            # Not under the lock: the links may wait for a dispatcher that has to be replaced first.
            if not isinstance(request, pb.TakeOverRequest):
                drained = [request.dispatcher] if isinstance(request, pb.DrainRequest) else []
                for name in {*drained, *(step.source for step in steps)} - {*self._agreement.map.owners}:
                    await self._emptied(name, caller)
            moves = [
                pb.Move(first=hex_span(s.span)[0], last=hex_span(s.span)[1], source=s.source, to=s.target)
                for s in steps
            ]
            return pb.Moves(moves=moves, epoch=self._agreement.map.epoch)

        plans: dict[str, Plan] = {
            "MoveRange": self._move_range,
            "PlaceDomain": self._place_domain,
            "Rebalance": self._rebalance,
            "Drain": self._drain,
            "TakeOver": self._take_over,
            "RemoveDispatcher": self._remove,
        }
        return {method: functools.partial(run, method, plan) for method, plan in plans.items()}

    def _member(self, name: str) -> str:
        if name not in (members := self._agreement.map.members):
            if not name:
                raise Refusal(Code.INVALID_ARGUMENT, f"name a dispatcher: {', '.join(members)}")
            raise Refusal(Code.NOT_FOUND, f"no dispatcher is named {name[:50]!r}; there are {', '.join(members)}")
        return name

    async def _answering(self, *names: str) -> None:
        for name in names:
            if not await self._general.greet(name):
                raise Refusal(Code.UNAVAILABLE, f"{name} does not answer, so nothing was moved")

    async def _weigh(self, name: str, domain: str = "") -> peer.WeighReply:
        request = peer.WeighRequest(domain=domain)
        return await self._general.channels.call(
            self._agreement.address(name), "Peer/Weigh", request, peer.WeighReply, 300
        )

    def _steps(self, span: Span, target: str) -> list[Step]:
        map, steps = self._agreement.map, []
        for source in map.owners:
            if source != self._member(target) and (parts := within(map.owned(source), span)):
                steps.append(Step(source, target, (parts[0][0], parts[-1][1])))
        return steps

    async def _carry_out(self, steps: list[Step]) -> list[Step]:
        await self._answering(*{name for step in steps for name in (step.source, step.target)})
        for step in steps:
            await self._transfer(step, takeover=False)
        return steps

    async def _transfer(self, step: Step, *, takeover: bool, if_absent: bool = False) -> None:
        general = self._general
        general.transfers.failure = ""
        await general.change(
            lambda map: map.begun(step.source, step.target, step.span, takeover=takeover), step.source * if_absent
        )
        await general.transfer_ended()
        if general.transfers.failure or within(self._agreement.map.owned(step.source), step.span):
            why = general.transfers.failure or "another general dispatcher ended it"
            raise Refusal(Code.ABORTED, f"the move from {step.source} was rolled back: {why}")
        for name in (step.target, step.source)[: 1 if takeover else 2]:
            await general.greet(name)

    async def _emptied(self, name: str, caller: Caller) -> None:
        with trio.move_on_after(_EMPTYING_S):
            while True:
                with contextlib.suppress(Refusal):
                    status = (await self._general.front.ask(name, "GetStatus", pb.GetStatusRequest(), caller)).total
                    if not (status.outbox or status.kept):
                        return
                await trio.sleep(0.1)
        raise Refusal(Code.DEADLINE_EXCEEDED, f"the ranges have moved, but {name} still holds links; call Drain again")

    async def _move_range(self, request: pb.MoveRangeRequest) -> list[Step]:
        return await self._carry_out(self._steps(span_in(request.first, request.last), request.to))

    async def _place_domain(self, request: pb.PlaceDomainRequest) -> list[Step]:
        map, suffixes = self._agreement.map, self._agreement.suffixes
        point, target = point_of(domain := domain_in(request.domain, suffixes)), request.to
        if request.beside and not target:
            target = map.owner(point_of(domain_in(request.beside, suffixes)))
        elif not target:
            links = Counter[str]()
            for name in map.owners:  # the counts stay with whoever owned it at the time
                for other, number in (await self._weigh(name, domain)).leaks.items():
                    links[map.owner(point_of(other))] += number
            if not links:
                raise Refusal(
                    Code.FAILED_PRECONDITION, f'too few links are known to leave {domain}; give "to" or "beside"'
                )
            target = links.most_common(1)[0][0]
        return await self._carry_out(self._steps((point, point), target))

    async def _plan(self, sharers: list[str], drain: str = "") -> list[Step]:
        if not sharers:
            raise Refusal(Code.FAILED_PRECONDITION, 'no other dispatcher owns a range; name one in "to"')
        names = {*map(self._member, sharers), drain} - {""}
        await self._answering(*names)
        urls = {name: (await self._weigh(name)).urls for name in names}
        return await trio.to_thread.run_sync(balance.plan, self._agreement.map, urls, set(sharers), drain)

    async def _rebalance(self, request: pb.RebalanceRequest) -> list[Step]:
        steps = await self._plan(list(request.dispatchers) or self._agreement.map.owners)
        return steps if request.dry_run else await self._carry_out(steps)

    async def _drain(self, request: pb.DrainRequest) -> list[Step]:
        name = self._member(request.dispatcher)
        if request.to == name:
            raise Refusal(Code.INVALID_ARGUMENT, "to must name another dispatcher")
        sharers = [request.to] if request.to else self._agreement.map.owners
        return await self._carry_out(await self._plan([n for n in sharers if n != name], name))

    async def _take_over(self, request: pb.TakeOverRequest) -> list[Step]:
        map, name = self._agreement.map, self._member(request.dispatcher)
        if not self._agreement.config.checkpoints:
            raise Refusal(Code.FAILED_PRECONDITION, "a takeover needs `checkpoints` in the configuration")
        if await self._general.greet(name) or await self._general.still_calls(name):
            raise Refusal(Code.FAILED_PRECONDITION, f"{name} still answers; use Drain, or stop it first")
        for target in [self._member(request.to)] if request.to else sorted({*map.members} - {*map.owners, name}):
            if await self._general.greet(target):
                return [await self.replace(name, target)]
        why = f"{request.to} does not answer" if request.to else 'no standby answers; name a dispatcher in "to"'
        raise Refusal(Code.FAILED_PRECONDITION, why)

    async def replace(self, name: str, target: str, *, if_absent: bool = False) -> Step:
        await self._transfer(step := Step(name, target, EVERYTHING), takeover=True, if_absent=if_absent)
        return step

    async def _remove(self, request: pb.RemoveDispatcherRequest) -> list[Step]:
        name = self._member(request.dispatcher)
        if name in self._agreement.map.owners or await self._general.greet(name):
            raise Refusal(Code.FAILED_PRECONDITION, f"drain {name} and stop it first")
        await self._general.change(lambda map: map.with_member(name, None))
        return []
