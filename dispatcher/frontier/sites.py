"""What a host has taught us: how its pages of each type change, and whether its dates can be believed.

It stays under 1.1 kB, however many pages the host has.
"""

import struct
from functools import lru_cache

import msgspec

from dispatcher.frontier import rates

HONEST = 3  # the score from which dates are believed; at its negative they are no longer even tried
_MIX = struct.Struct(f"<{len(rates.RATES)}f")
_DEFAULT_PAGES = 8  # the default prior counts as this many pages
_MOST_PAGES = 200  # so that a large site can still change its ways
_DEFAULT_SHARE = 0.05  # any page may be unlike the rest of its site


class SiteMemory(msgspec.Struct, array_like=True):
    mixes: dict[int, tuple[int, bytes]] = {}  # by page type: pages revisited, and the share of them at each rate
    header_honesty: int = 0  # of Last-Modified
    claim_honesty: int = 0  # of the dates in sitemaps and feeds
    trials: int = 0  # fetches under way to test claims that are not yet believed


def scored(honesty: int, truthful: bool) -> int:
    """Dates stay believed while about three in four prove true."""
    return min(honesty + 1, 4 * HONEST) if truthful else max(honesty - 3, -3 * HONEST)


@lru_cache(maxsize=256)
def prior(mix: bytes, first_step: int) -> rates.Weights:
    """What to expect of a page before its own visits are counted. An empty mix is that of an unknown site."""
    default = rates.default_prior(first_step)
    if not mix:
        return default
    return [share + _DEFAULT_SHARE * usual for share, usual in zip(_MIX.unpack(mix), default, strict=True)]


def learn(
    site: SiteMemory, page_type: int, expected: rates.Weights, before: rates.Weights, after: rates.Weights, is_new: bool
) -> None:
    """Move the mix as one visit moved the belief about one page, given as the prior and two likelihoods.

    Under the right mix such moves cancel out, so the pages that are visited most do not pull it their way.
    """
    pages, mix = site.mixes.get(page_type, (0, b""))
    pages = min(pages + is_new, _MOST_PAGES)
    pace = 1 / (pages + _DEFAULT_PAGES)
    shares = _MIX.unpack(mix) if mix else expected
    before, after = rates.posterior(expected, before), rates.posterior(expected, after)
    moved = [share + pace * (new - old) for share, old, new in zip(shares, before, after, strict=True)]
    site.mixes[page_type] = (pages, _MIX.pack(*rates.normalised([x if x > 0 else 0.0 for x in moved])))
