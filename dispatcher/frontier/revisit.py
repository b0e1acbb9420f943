"""When to fetch a page again: learn from each visit, then plan the next. Decisions only, with the time passed in.

A plan never leaves the bounds that the operator set. All state is in three small values that the caller stores:
a History for each URL, a SiteMemory for each host and a Load for the dispatcher.
"""

import enum
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from operator import mul

import msgspec

from crawler.base.kinds import PageType
from crawler.base.settings import RevisitSettings
from dispatcher.frontier import budget, rates, sites
from dispatcher.frontier.budget import Load
from dispatcher.frontier.intervals import DAY, bounds_of, check
from dispatcher.frontier.sites import HONEST, SiteMemory

__all__ = ["History", "Load", "Planner", "SiteMemory", "Visit", "check"]

RETIRE_AFTER = 3  # visits in a row that find the page gone
_MOST_TRIALS = 8
_MOST_GROWTH = 3.0  # of an interval over the one before, without a budget
_CHANCE, _CHANCE_WITH_LINKS = 0.6, 0.35  # of a change by the next visit, without a budget
_PROBE, _PROBE_WITH_LINKS = 16.0, 0.25  # in prices: the wait for a page that changes too fast to be kept fresh
_LINKS_WORTH = 4.0  # a page that always yields new links counts as this many
_FULL_YIELD = 100
_NO_MIX = (0, b"")


class Claim(enum.IntEnum):
    """What became of the latest date that a sitemap or feed gave for a page."""

    SETTLED = 0
    NOTED = 1  # the next ordinary visit will test it
    TRIED = 2
    BELIEVED = 3


class History(msgspec.Struct, array_like=True):
    """What the visits to one URL have shown."""

    page_type: PageType = PageType.ARTICLE
    visited_at: float = 0.0
    visits: int = 0
    evidence: bytes = b""
    modified: int = 0  # the latest Last-Modified
    gone: int = 0  # visits in a row
    changes: int = 0
    gap_step: int = 0  # the time between the last two visits
    link_yield: int = 0  # the share of recent revisits that found new links, out of _FULL_YIELD
    claimed: int = 0  # the latest date from a sitemap or feed
    claim: Claim = Claim.SETTLED


@dataclass(slots=True)
class Visit:
    """What one fetch found."""

    url: str
    page_type: PageType
    changed: bool
    new_links: int
    modified: float | None
    gone: bool


class Planner:
    def __init__(self, settings: RevisitSettings, load: Load) -> None:
        self.load = load
        self.share = 1.0
        self._per_day = settings.per_day
        self._bounds = {kind: bounds_of(settings, kind) for kind in PageType}
        self._first_steps = {kind: rates.step_of(min(b.first_s, 365 * DAY)) for kind, b in self._bounds.items()}

    def observe(self, history: History | None, site: SiteMemory, visit: Visit, now: float) -> History:
        """Learn from a fetch. A history that is passed in is updated in place."""
        if history is None or not history.visits:
            evidence = b""
            if visit.modified and site.header_honesty >= HONEST and not visit.gone:
                # A page is often found because it is new, so youth says little.
                age_step = max(rates.step_of(now - visit.modified), self._first_steps[visit.page_type])
                evidence = rates.evidence_of_age(age_step)
            return History(visit.page_type, now, 1, evidence, int(visit.modified or 0), int(visit.gone))

        self.load.debt += 1
        gap_s = now - history.visited_at
        differs = visit.changed or visit.gone != bool(history.gone)
        history.page_type = visit.page_type
        if not visit.gone and not history.gone:
            self._learn_rate(history, site, visit, gap_s, now)
            history.link_yield = (history.link_yield * 3 + _FULL_YIELD * (visit.new_links > 0)) // 4
        if history.claim:
            site.claim_honesty = sites.scored(site.claim_honesty, differs)
            site.trials = max(site.trials - (history.claim is Claim.TRIED), 0)
            history.claim = Claim.SETTLED
        history.visited_at, history.gap_step = now, rates.step_of(gap_s)
        history.visits += 1
        history.changes += differs
        history.gone = history.gone + 1 if visit.gone else 0
        return history

    def _learn_rate(self, history: History, site: SiteMemory, visit: Visit, gap_s: float, now: float) -> None:
        curve, time_s = rates.changed if visit.changed or visit.new_links else rates.unchanged, gap_s
        if visit.modified:
            # Dates are compared with each other, so the site's clock need not agree with ours.
            moved = int(visit.modified) != history.modified
            if history.modified:
                site.header_honesty = sites.scored(site.header_honesty, moved == visit.changed)
            history.modified = int(visit.modified)
            if visit.changed and moved and site.header_honesty >= HONEST and 0 < now - visit.modified < gap_s:
                curve, time_s = rates.dated, max(now - visit.modified, gap_s / 32)
        if visit.changed and history.claim is Claim.BELIEVED:
            curve, time_s = rates.dated, gap_s  # the change called us, so it was the first since the last visit
        prior = self._prior(history, site)
        before = rates.doubted(history.evidence, prior)
        after = list(map(mul, before, rates.table(curve, rates.step_of(time_s))))
        history.evidence = rates.pack(after)
        sites.learn(site, history.page_type.value, prior, before, after, is_new=history.visits == 1)

    def plan(self, history: History, site: SiteMemory, now: float) -> float | None:
        """When to visit next; None for never. Call it once for each visit, as the plan counts against the budget."""
        kind = history.page_type
        bounds = self._bounds[kind]
        if bounds.first_s == inf or history.gone >= RETIRE_AFTER:
            return None
        price_s = 0.0
        if self._per_day:
            price_s = budget.price(self.load, max(self._per_day * self.share, 1) / DAY, now)
        mix = site.mixes.get(kind, _NO_MIX)[1]
        is_first = history.visits == 1
        keeps_first = is_first and (bounds.first_is_set or not (mix or history.evidence))
        if history.gone:
            interval_s = max(bounds.first_s * _MOST_GROWTH ** (history.gone - 1), price_s * _PROBE)
        elif keeps_first and not price_s:
            interval_s = bounds.first_s
        else:
            interval_s = _interval(history.evidence, mix, self._first_steps[kind], history.link_yield, price_s)
            if keeps_first:
                interval_s = max(interval_s, bounds.first_s)
            elif not price_s and not is_first:
                interval_s = min(interval_s, max(_MOST_GROWTH * rates.time_of(history.gap_step), bounds.first_s))
        # A built-in longest interval gives way to a budget that cannot afford it.
        max_s = bounds.max_s if bounds.max_is_set else max(bounds.max_s, price_s * _PROBE)
        is_forced = bounds.max_is_set and interval_s > max_s
        interval_s = min(max(interval_s, bounds.min_s), max_s)
        if price_s:
            budget.book(self.load, interval_s, is_forced)
        return now + interval_s

    def claim(self, history: History, site: SiteMemory, modified: float, now: float) -> bool:
        """A sitemap or feed dates this page. True if that is reason to fetch it now."""
        is_news = history.visited_at < modified < now + DAY and int(modified) != history.claimed
        if not is_news or history.claim > Claim.NOTED:
            return False
        history.claim = Claim.NOTED
        price_s = self.load.price_s if self._per_day else 0.0
        if now - history.visited_at < max(self._bounds[history.page_type].min_s, price_s):
            return False
        if site.claim_honesty >= HONEST:
            history.claim = Claim.BELIEVED
        elif site.claim_honesty > -HONEST and site.trials < _MOST_TRIALS:
            history.claim = Claim.TRIED
            site.trials += 1
        else:
            return False
        history.claimed = int(modified)
        return True

    def describe(self, history: History, site: SiteMemory) -> tuple[PageType, int, int, float]:
        """The page's type, visits, changes seen and estimated changes a day."""
        belief = rates.posterior(self._prior(history, site), rates.unpack(history.evidence))
        return history.page_type, history.visits, history.changes, rates.typical_rate(belief) * DAY

    def _prior(self, history: History, site: SiteMemory) -> rates.Weights:
        return sites.prior(site.mixes.get(history.page_type, _NO_MIX)[1], self._first_steps[history.page_type])


@lru_cache(maxsize=256)  # a site's new pages all ask the same question
def _interval(evidence: bytes, mix: bytes, first_step: int, link_yield: int, price_s: float) -> float:
    """The best wait, bounds aside. A price of 0 means that there is no budget."""
    belief = list(map(mul, sites.prior(mix, first_step), rates.unpack(evidence)))
    links = link_yield / _FULL_YIELD
    chance = _CHANCE + (_CHANCE_WITH_LINKS - _CHANCE) * links
    if not price_s:
        return rates.solve(rates.changed, belief, chance)
    interval_s = rates.solve(rates.gain, belief, price_s / _LINKS_WORTH**links)
    probe_s: float = price_s * _PROBE * (_PROBE_WITH_LINKS / _PROBE) ** links
    if interval_s <= probe_s:
        return interval_s
    return min(interval_s, max(probe_s, rates.solve(rates.changed, belief, chance)))
