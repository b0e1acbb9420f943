"""Sharing a run's budget of fetches among dispatchers, so that together they never pass it."""

from crawler.base.settings import CrawlSettings
from crawler.wire import peer_pb2 as pb

UNLIMITED = 1 << 50
_GUESS_BYTES = 1 << 20  # counted as one more page, so that the first few small ones do not set the mean


def spent(settings: CrawlSettings, replies: list[pb.SteerReply], elapsed_s: float) -> str:
    """The flag whose budget is used up, or ""."""
    for flag, used, limit in (
        ("--max-pages", sum(reply.fetches for reply in replies), settings.max_pages),
        ("--max-bytes", sum(reply.bytes for reply in replies), settings.max_bytes),
        ("--max-time", elapsed_s, settings.max_time),
    ):
        if limit and used >= limit:
            return flag
    return ""


def allowances(settings: CrawlSettings, given: list[int], replies: list[pb.SteerReply]) -> list[int]:
    """The next allowances, from the replies to those last `given`. What is taken back is free only a turn later."""
    if not (settings.max_pages or settings.max_bytes):
        return [UNLIMITED] * len(replies)
    budget, fetches = settings.max_pages or UNLIMITED, sum(reply.fetches for reply in replies)
    if settings.max_bytes:  # as many pages as will fit at their mean size so far
        size = sum(reply.bytes for reply in replies)
        fit = (settings.max_bytes - size) * (fetches + 1) // (size + _GUESS_BYTES)
        budget = min(budget, fetches + max(fit, 1))
    used = [reply.fetches + reply.leased for reply in replies]
    held = list(map(max, given, used))
    starved = [n for n, reply in enumerate(replies) if reply.wanting and used[n] >= held[n]]
    spare = budget - sum(held)
    if spare < 0 or (not spare and starved):
        return used
    takers = starved or [n for n, reply in enumerate(replies) if reply.busy]
    for turn, n in enumerate(takers):
        held[n] += spare // len(takers) + (turn < spare % len(takers))
    return held
