"""The Admin calls that a regional dispatcher answers itself, with their logging and their waits."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

import trio
from google.protobuf.message import Message

from crawler.base.errors import Code, Refusal
from crawler.base.logs import log
from crawler.wire import admin_pb2 as pb
from crawler.wire.bridge import Caller, Handler
from dispatcher.admin.answers import Answers
from dispatcher.admin.front import RULE_METHODS
from dispatcher.admin.requests import rule_changes
from dispatcher.regional.node import Node


def own_calls(node: Node, answers: Answers, make_safe: Callable[[float], Awaitable[bool]]) -> dict[str, Handler]:
    """`make_safe` waits so many seconds for what is committed to be in a checkpoint, if any are taken."""

    def reading(answer: Callable[[Any], Message]) -> Handler:
        async def handle(request: Message, _: Caller) -> Message:
            return answer(request)

        return handle

    async def change_url(method: str, request: pb.UrlRequest, caller: Caller) -> pb.UrlInfo:
        info = answers.refetch(request) if method == "Refetch" else answers.forget(request)
        log("admin", method=method, by=caller.name, url=info.url)
        return info

    async def add_seeds(request: pb.AddSeedsRequest, caller: Caller) -> pb.AddSeedsReply:
        reply = answers.add_seeds(request)
        log("admin", method="AddSeeds", by=caller.name, accepted=reply.accepted, rejected=len(reply.rejected))
        if not await make_safe(45):
            raise Refusal(Code.UNAVAILABLE, "taken in, but not yet in a checkpoint; it is safe to repeat the call")
        return reply

    async def find_lost(request: pb.RefetchLostRequest, caller: Caller) -> pb.RefetchLostReply:
        from dispatcher.cluster.losses import refetch_lost

        urls = await refetch_lost(node, request.prefix, dry_run=request.dry_run)
        log(
            "admin",
            method="RefetchLost",
            by=caller.name,
            prefix=request.prefix[:200],
            dry_run=request.dry_run,
            urls=urls,
        )
        return pb.RefetchLostReply(urls=urls)

    async def set_rules(method: str, request: pb.DomainRequest | pb.SetDomainRequest, caller: Caller) -> pb.Rules:
        changes = rule_changes(method, request)
        rules = answers.set_rules(request.domain, changes, caller.name, request.reason)
        log("admin", method=method, by=caller.name, domain=rules.domain, changes=changes, reason=rules.reason)
        with trio.move_on_after(1):
            await make_safe(1)
            while any(map(node.courier.untold, node.agreement.map.owners)):
                await trio.sleep(0.005)
        rules.unreachable.extend(filter(node.courier.untold, node.agreement.map.owners))
        return rules

    return {
        "GetStatus": reading(lambda _: pb.Status(total=answers.status())),
        "GetLocality": reading(lambda _: pb.LocalityReport(total=answers.locality())),
        "GetUrl": reading(answers.get_url),
        "GetHost": reading(answers.get_host),
        "ListHosts": reading(answers.list_hosts),
        "ListRules": reading(answers.list_rules),
        "AddSeeds": add_seeds,
        "RefetchLost": find_lost,
        **{method: functools.partial(change_url, method) for method in ("Refetch", "Forget")},
        **{method: functools.partial(set_rules, method) for method in RULE_METHODS},
    }
