"""Routing of Admin calls: to the owner, to any dispatcher, to all of them, or to the general one."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import trio
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from crawler.base.domains import point_of
from crawler.base.errors import Code, Refusal
from crawler.wire import admin_pb2 as pb
from crawler.wire.bridge import Caller, Channels, Handler, Service
from dispatcher.admin.requests import domain_in, page_size
from dispatcher.exchange.agreement import Agreement
from dispatcher.exchange.locality import ratio
from dispatcher.exchange.rangemap import hex_span, share_of

ADMIN = pb.DESCRIPTOR.services_by_name["Admin"]
RULE_METHODS = ("Pause", "Resume", "Block", "Unblock", "SetDomain")
MOVE_METHODS = ("MoveRange", "PlaceDomain", "Rebalance", "Drain", "TakeOver", "RemoveDispatcher")
_SUMMED = ("pools", "leases", "pages", "bytes", "pages_per_second", "queued", "failed", "outbox", "kept")
_LONG_S = 6 * 3600
_ABSENT = (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED)


@contextlib.contextmanager
def _naming(node: str) -> Iterator[None]:
    """Say which node could not answer: the caller did not choose it."""
    try:
        yield
    except Refusal as refusal:
        raise (Refusal(refusal.code, f"{node}: {refusal}") if refusal.code in _ABSENT else refusal) from None


class Front:
    def __init__(
        self, agreement: Agreement, channels: Channels, own: Mapping[str, Handler], general: Callable[[], str | None]
    ) -> None:
        """`own` are the calls that this node answers. `general` gives the active one's address; None if it is we."""
        self._agreement, self._channels, self._own, self._general = agreement, channels, own, general

    def service(self) -> Service:
        routes: dict[str, Callable[[str, Any, Caller], Any]] = {
            **dict.fromkeys(("AddSeeds", "ListRules", *RULE_METHODS), self._to_any),
            **dict.fromkeys(("GetUrl", "GetHost", "Refetch", "Forget"), self._to_owner),
            **dict.fromkeys(MOVE_METHODS, self._to_general),
            "GetOwner": self._owner,
            "GetStatus": lambda _, __, caller: self.status(caller),
            "GetLocality": lambda _, __, caller: self.locality(caller),
            "ListHosts": self._list_hosts,
            "RefetchLost": self._refetch_lost,
        }

        async def handle(method: str, request: Message, caller: Caller) -> Message:
            if caller.relayed and method in self._own:
                return await self._own[method](request, caller)
            reply: Message = await routes[method](method, request, caller)
            return reply

        return Service(ADMIN, {method: functools.partial(handle, method) for method in routes}, ["admin"])

    async def _call(self, address: str, method: str, request: Message, caller: Caller, timeout_s: float) -> Message:
        reply = GetMessageClass(ADMIN.methods_by_name[method].output_type)
        return await self._channels.call(address, f"Admin/{method}", request, reply, timeout_s, on_behalf=caller.name)

    async def ask(self, name: str, method: str, request: Message, caller: Caller, timeout_s: float = 10) -> Any:
        with _naming(name):
            if name == self._agreement.name:
                return await self._own[method](request, caller)
            return await self._call(self._agreement.address(name), method, request, caller, timeout_s)

    def _owner_of(self, text: str) -> str:
        return self._agreement.map.owner(point_of(domain_in(text, self._agreement.suffixes)))

    async def _owner(self, _: str, request: pb.UrlRequest, caller: Caller) -> pb.Owner:
        domain, name = domain_in(request.url, self._agreement.suffixes), self._owner_of(request.url)
        return pb.Owner(
            domain=domain, point=point_of(domain).hex(), dispatcher=name, address=self._agreement.address(name)
        )

    async def _to_owner(self, method: str, request: pb.UrlRequest | pb.HostRequest, caller: Caller) -> Any:
        name = self._owner_of(request.url if isinstance(request, pb.UrlRequest) else request.host)
        return await self.ask(name, method, request, caller)

    async def _to_any(self, method: str, request: Message, caller: Caller) -> Any:
        """Whichever dispatcher takes it passes it on durably. A domain's owner is best, since it acts at once."""
        domain = getattr(request, "domain", "")
        names = [self._owner_of(domain)] if domain else []
        others = [self._agreement.name] if method in self._own else self._agreement.map.owners
        names += [name for name in others if name not in names]
        for name in names[:-1]:
            try:
                return await self.ask(name, method, request, caller, 60 if method == "AddSeeds" else 2)
            except Refusal as refusal:
                if refusal.code not in _ABSENT:
                    raise
        return await self.ask(names[-1], method, request, caller, 60 if method == "AddSeeds" else 10)

    async def _to_general(self, method: str, request: Message, caller: Caller) -> Message:
        if (address := self._general()) is None:
            return await self._own[method](request, caller)
        if not address:
            raise Refusal(Code.FAILED_PRECONDITION, "ranges are moved by a general dispatcher, and there is none")
        with _naming("the general dispatcher"):
            return await self._call(address, method, request, caller, _LONG_S)

    async def _from_all(self, method: str, request: Message, caller: Caller, timeout_s: float = 3) -> dict[str, Any]:
        """Each dispatcher's answer, or its Refusal."""
        answers: dict[str, Any] = dict.fromkeys(self._agreement.map.members)

        async def ask(name: str) -> None:
            try:
                answers[name] = await self.ask(name, method, request, caller, timeout_s)
            except Refusal as refusal:
                answers[name] = refusal

        async with trio.open_nursery() as nursery:
            for name in answers:
                nursery.start_soon(ask, name)
        return answers

    async def status(self, caller: Caller) -> pb.Status:
        answers, map = await self._from_all("GetStatus", pb.GetStatusRequest(), caller), self._agreement.map
        status = pb.Status(cluster=self._agreement.config.cluster, epoch=map.epoch)
        for name, answer in answers.items():
            one = status.dispatchers.add(name=name, state="unreachable")
            if not isinstance(answer, Refusal):
                one.CopyFrom(answer.total)
            one.address = self._agreement.address(name) if name in map.members else ""
            one.share = round(share_of(map.owned(name)), 4)
            one.ranges.extend("-".join(hex_span(span)) for span in map.owned(name))
            for field in _SUMMED:
                setattr(status.total, field, getattr(status.total, field) + getattr(one, field))
            for standing, number in one.urls.items():
                status.total.urls[standing] += number
        status.total.pages_per_second = round(status.total.pages_per_second, 1)
        if transfer := map.transfer:
            first, last = hex_span((transfer.first, transfer.last))
            status.moving.CopyFrom(pb.Move(first=first, last=last, source=transfer.source, to=transfer.target))
        return status

    async def locality(self, caller: Caller) -> pb.LocalityReport:
        report = pb.LocalityReport()
        for name, answer in (await self._from_all("GetLocality", pb.GetLocalityRequest(), caller)).items():
            if isinstance(answer, Refusal):
                report.unreachable.append(name)
                continue
            report.dispatchers[name].CopyFrom(answer.total)
            for field, value in answer.total.ListFields():
                setattr(report.total, field.name, getattr(report.total, field.name) + value)
        report.total.ratio = ratio(report.total.in_range, report.total.links)
        return report

    async def _refetch_lost(self, method: str, request: pb.RefetchLostRequest, caller: Caller) -> pb.RefetchLostReply:
        if not request.prefix:
            raise Refusal(Code.INVALID_ARGUMENT, 'give the prefix of the lost files\' names, such as "east-"')
        reply = pb.RefetchLostReply()
        for answer in (await self._from_all(method, request, caller, _LONG_S)).values():
            if isinstance(answer, Refusal):
                reply.unreachable.append(str(answer))
            else:
                reply.urls += answer.urls
        return reply

    async def _list_hosts(self, method: str, request: pb.ListHostsRequest, caller: Caller) -> pb.ListHostsReply:
        if request.order_by not in ("", "backlog", "errors"):
            raise Refusal(Code.INVALID_ARGUMENT, 'order_by must be "backlog" or "errors"')
        if not re.fullmatch(r"([0-9]{1,18} \S+)?", request.page_token):
            raise Refusal(Code.INVALID_ARGUMENT, "page_token must be a next_page_token of this call")
        reply, hosts, size = pb.ListHostsReply(), [], page_size(request.page_size)
        for name, answer in (await self._from_all(method, request, caller)).items():
            if isinstance(answer, Refusal):
                reply.unreachable.append(name)
            else:
                hosts += answer.hosts
        hosts.sort(key=lambda host: (-host.urls, host.host))
        reply.hosts.extend(hosts[:size])
        if len(hosts) > size:
            reply.next_page_token = f"{hosts[size - 1].urls} {hosts[size - 1].host}"
        return reply
