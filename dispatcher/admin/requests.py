"""Reading the fields of Admin requests, as operators type them."""

import re

from crawler.base.domains import Suffixes
from crawler.base.errors import Code, Refusal
from crawler.base.seeds import parse_seed
from crawler.base.urls import host_of
from crawler.wire import admin_pb2 as pb
from dispatcher.store.keys import Span

MAX_SEEDS = 10_000
_MAX_DELAY_S = 86400


def url_in(text: str) -> list[str]:
    """The URL; with no scheme, its https and its http form."""
    if isinstance(seed := parse_seed(text), str):
        raise Refusal(Code.INVALID_ARGUMENT, f"{text[:200]!r}: {seed}" if text else "the URL or domain is missing")
    return [seed.url, "http" + seed.url.removeprefix("https")] if seed.bare else [seed.url]


def domain_in(text: str, suffixes: Suffixes) -> str:
    return suffixes.domain_of(host_of(url_in(re.sub(r"^\*?\.(?=.)", "", text))[0]))


def page_size(asked: int) -> int:
    return min(asked or 50, 200)


def span_in(first: str, last: str) -> Span:
    if not all(re.fullmatch(r"[0-9a-fA-F]{1,32}", text) for text in (first, last)):
        raise Refusal(Code.INVALID_ARGUMENT, 'first and last must be hex prefixes, such as "00" and "7f"')
    span = bytes.fromhex(first.ljust(32, "0")), bytes.fromhex(last.ljust(32, "f"))
    if span[0] > span[1]:
        raise Refusal(Code.INVALID_ARGUMENT, "first must not be above last")
    return span


def rule_changes(method: str, request: pb.DomainRequest | pb.SetDomainRequest) -> dict[str, float | None]:
    """The rules that a call sets or, with None, lifts."""
    if not request.domain and method not in ("Pause", "Resume"):
        raise Refusal(Code.INVALID_ARGUMENT, "domain is missing")
    if isinstance(request, pb.DomainRequest):
        return {"blocked" if "lock" in method else "paused": 1 if method in ("Pause", "Block") else None}
    changes: dict[str, float | None] = {}
    if request.HasField("delay") or request.reset_delay:
        changes["delay"] = None if request.reset_delay else request.delay.seconds + request.delay.nanos / 1e9
    if request.HasField("ignore_traps"):
        changes["ignore_traps"] = 1 if request.ignore_traps else None
    if not changes:
        raise Refusal(Code.INVALID_ARGUMENT, "give delay, reset_delay or ignore_traps")
    if not 0 <= (changes.get("delay") or 0) <= _MAX_DELAY_S:
        raise Refusal(Code.INVALID_ARGUMENT, f"delay must be from 0s to {_MAX_DELAY_S}s; Block stops a domain")
    return changes
