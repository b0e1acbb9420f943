"""Blocks, and their lifting, that were asked for while a crawl was not running. Its next run begins with them."""

from pathlib import Path

from crawler.base.disk import write_whole
from crawler.wire import admin_pb2 as pb
from crawler.wire.bridge import Channels

_FILE = "state/blocks"


def method(blocked: bool) -> str:
    return "Admin/Block" if blocked else "Admin/Unblock"


def _waiting(out: Path) -> pb.ListRulesReply:
    return pb.ListRulesReply.FromString((out / _FILE).read_bytes() if (out / _FILE).exists() else b"")


def keep(out: Path, rules: pb.Rules) -> None:
    """The caller holds the folder."""
    waiting = _waiting(out)
    waiting.rules.append(rules)
    write_whole(out / _FILE, waiting.SerializeToString())


async def apply(out: Path, channels: Channels, address: str) -> None:
    for rules in _waiting(out).rules:
        request = pb.DomainRequest(domain=rules.domain, reason=rules.reason)
        await channels.call(address, method(rules.blocked), request, pb.Rules, 600, wait=True)
    (out / _FILE).unlink(missing_ok=True)
