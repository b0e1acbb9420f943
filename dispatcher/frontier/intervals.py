"""Each page type's first, shortest and longest interval: `[revisit.TYPE]` over `[revisit]` over the built-in table.

Where two values contradict each other, the one from the more particular place wins. In one place, that is an error.
"""

from dataclasses import dataclass
from math import inf

from crawler.base.errors import UserError
from crawler.base.kinds import PageType
from crawler.base.settings import Intervals, RevisitSettings

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
_LEAST_S = 0.1  # so that an interval of 0 cannot spin

BUILT_IN = {  # first, min, max
    PageType.HOME: (6 * HOUR, 15 * MINUTE, 14 * DAY),
    PageType.LISTING: (DAY, 30 * MINUTE, 60 * DAY),
    PageType.ARTICLE: (7 * DAY, HOUR, 365 * DAY),
    PageType.FEED: (HOUR, 5 * MINUTE, 7 * DAY),
    PageType.SITEMAP: (DAY, HOUR, 30 * DAY),
    PageType.DOCUMENT: (30 * DAY, DAY, 365 * DAY),
    PageType.ASSET: (30 * DAY, DAY, 365 * DAY),
    PageType.ERROR: (3 * DAY, 6 * HOUR, 180 * DAY),
}


@dataclass(frozen=True, slots=True)
class Bounds:
    """One type's intervals, with min_s <= first_s <= max_s. An infinite first_s means no revisits."""

    first_s: float
    min_s: float
    max_s: float
    first_is_set: bool  # by the operator, and so not ours to improve on
    max_is_set: bool


def bounds_of(settings: RevisitSettings, page_type: PageType) -> Bounds:
    first_s, min_s, max_s = BUILT_IN[page_type]
    first_is_set = max_is_set = False
    for given in (settings, getattr(settings, page_type.name.lower())):
        if given.first is not None:
            first_s, first_is_set = given.first, True
            if first_s < inf:
                min_s, max_s = min(min_s, first_s), max(max_s, first_s)
        if given.min is not None:
            min_s = given.min
            max_s = max(max_s, min_s) if min_s < inf else max_s
        if given.max is not None:
            max_s, max_is_set = given.max, True
            min_s = min(min_s, max_s) if min_s < inf else min_s
    if inf in (first_s, min_s):
        return Bounds(inf, inf, inf, True, True)
    min_s, max_s = max(min_s, _LEAST_S), max(max_s, _LEAST_S)
    return Bounds(min(max(first_s, min_s), max_s), min_s, max_s, first_is_set, max_is_set)


def check(settings: RevisitSettings) -> None:
    """Refuse a table whose times contradict each other."""
    tables: dict[str, Intervals] = {"revisit": settings}
    tables |= {f"revisit.{kind.name.lower()}": getattr(settings, kind.name.lower()) for kind in PageType}
    for name, given in tables.items():
        for shorter, longer in (("min", "max"), ("min", "first"), ("first", "max")):
            low, high = getattr(given, shorter), getattr(given, longer)
            if low is not None and high is not None and high < low < inf:
                raise UserError(f"[{name}]: {shorter} ({low:.10g} s) is longer than {longer} ({high:.10g} s)")
