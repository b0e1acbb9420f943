"""The planner's decisions, with a clock that the tests turn."""

import heapq
import random
from math import exp, inf

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.base.errors import UserError
from crawler.base.kinds import PageType
from crawler.base.settings import Intervals, RevisitSettings
from dispatcher.frontier.intervals import BUILT_IN, DAY, HOUR
from dispatcher.frontier.revisit import History, Load, Planner, SiteMemory, Visit, check

START = 1_800_000_000.0


def planner_with(**keys):
    return Planner(RevisitSettings(**keys), Load())


class Page:
    """One URL. `wait` is the interval planned at its last visit."""

    def __init__(self, planner, site=None, kind=PageType.ARTICLE, now=START, **first_visit):
        self.planner, self.site, self.kind = planner, site or SiteMemory(), kind
        self.history, self.now = None, now
        self.visit(after=0, **first_visit)

    def visit(self, changed=False, new_links=0, modified=None, gone=False, after=None):
        self.now += self.wait if after is None else after
        visit = Visit("http://a.test/", self.kind, changed, new_links, modified, gone)
        self.history = self.planner.observe(self.history, self.site, visit, self.now)
        due = self.planner.plan(self.history, self.site, self.now)
        self.wait = due and due - self.now
        return self.wait

    def live(self, rng, every_s):
        """Visit a page that changes at random."""
        return self.visit(changed=rng.random() > exp(-self.wait / every_s))

    def claim(self, after):
        return self.planner.claim(self.history, self.site, self.now + after - 1, self.now + after)


@pytest.mark.parametrize(
    ("keys", "kind", "first"),
    [
        ({}, PageType.FEED, HOUR),
        ({"first": 50}, PageType.FEED, 50),
        ({"first": 900 * DAY}, PageType.FEED, 900 * DAY),
        ({"first": 50, "feed": Intervals(first=9)}, PageType.FEED, 9),
        ({"first": 50, "feed": Intervals(first=9)}, PageType.HOME, 50),
        ({"min": 60, "feed": Intervals(first=9)}, PageType.FEED, 9),
        ({"max": 30}, PageType.ASSET, 30),
        ({"min": 20 * DAY}, PageType.FEED, 20 * DAY),
        ({"first": inf}, PageType.HOME, None),
        ({"min": inf, "max": 5}, PageType.HOME, None),
        ({"asset": Intervals(first=inf)}, PageType.ASSET, None),
        ({"first": inf, "feed": Intervals(first=9)}, PageType.FEED, 9),
        ({"min": inf, "feed": Intervals(first=9)}, PageType.FEED, 9),
    ],
)
def test_the_most_particular_setting_gives_the_first_interval(keys, kind, first):
    assert Page(planner_with(**keys), kind=kind).wait == first


def test_never_as_max_lifts_the_bound():
    bounded, free = Page(planner_with(), kind=PageType.FEED), Page(planner_with(max=inf), kind=PageType.FEED)
    assert max(bounded.visit() for _ in range(9)) == BUILT_IN[PageType.FEED][2] < max(free.visit() for _ in range(9))


def test_contradictions_in_one_table_are_refused():
    check(RevisitSettings(first=inf, min=5, max=60, feed=Intervals(max=1)))
    with pytest.raises(UserError, match=r"\[revisit\]: min \(60 s\) is longer than max \(5 s\)"):
        check(RevisitSettings(min=60, max=5))
    with pytest.raises(UserError, match=r"\[revisit.feed\]: first"):
        check(RevisitSettings(feed=Intervals(first=60, max=5)))


@pytest.mark.parametrize("every_s", [4, 300, DAY, 30 * DAY])
def test_a_page_is_visited_about_as_often_as_it_changes(every_s):
    rng, page = random.Random(1), Page(planner_with(first=HOUR, min=1, max=inf))
    waits = sorted(page.live(rng, every_s) for _ in range(200))
    assert 0.6 < waits[100] / every_s < 1.5
    _, visits, changes, per_day = page.planner.describe(page.history, page.site)
    assert visits == 201 and 90 < changes < 150
    assert 0.5 < per_day * every_s / DAY < 2


def test_a_still_page_that_wakes_is_soon_followed():
    rng, page = random.Random(1), Page(planner_with(max=30 * DAY))
    assert [page.visit() for _ in range(30)][-1] == 30 * DAY
    assert [page.live(rng, DAY) for _ in range(12)][-1] < 3 * DAY


def test_intervals_of_seconds_tell_changing_pages_from_still_ones():
    for phase in (0.1, 0.9, 1.5, 2.9):
        planner, site = planner_with(first=2, min=1, max=3600), SiteMemory()
        busy, still = Page(planner, site, now=START + phase), Page(planner, site, now=START + phase)
        while (page := min(busy, still, key=lambda p: p.now + p.wait)).now + page.wait < START + 50:
            page.visit(changed=page is busy and (page.now + page.wait) // 3 != page.now // 3)
        assert 3 <= still.history.visits <= busy.history.visits / 2


def test_a_new_page_is_expected_to_behave_like_its_site():
    rng, planner = random.Random(1), planner_with()
    busy, still = SiteMemory(), SiteMemory()
    for site, every_s in ((busy, DAY / 2), (still, 1000 * DAY)):
        for _ in range(30):
            page = Page(planner, site)
            for _ in range(8):
                page.live(rng, every_s)
    assert Page(planner, busy).wait < 2 * DAY
    assert Page(planner, still).wait > 60 * DAY
    assert Page(planner, still, PageType.LISTING).wait == BUILT_IN[PageType.LISTING][0]


def test_pages_that_yield_links_stay_frequent_under_a_tight_budget():
    crowd = Crowd(per_day=20)
    crowd.add(200)
    crowd.run(100)
    hub, churner = (Page(crowd.planner, now=crowd.now) for _ in range(2))
    for _ in range(12):
        hub.visit(changed=True, new_links=5, after=0.5 * DAY)
        churner.visit(changed=True, after=0.5 * DAY)
        crowd.run(0.5)
    assert hub.wait * 20 < churner.wait


def test_a_page_is_retired_only_when_it_stays_gone():
    page = Page(planner_with())
    assert page.visit(gone=True) < page.visit(gone=True)
    assert page.visit() and page.visit(gone=True) and page.visit(gone=True)
    assert page.visit(gone=True) is None


@pytest.mark.parametrize("honest", [True, False])
def test_last_modified_counts_only_once_it_has_proved_honest(honest):
    planner, long_ago = planner_with(), START - 900 * DAY
    page = Page(planner, kind=PageType.LISTING, modified=long_ago)
    assert page.wait == DAY
    for n in range(5):
        page.visit(modified=long_ago + (0 if honest else n + 1))
    wait = Page(planner, page.site, modified=long_ago).wait
    assert wait > 100 * DAY if honest else wait == 7 * DAY


def test_an_honest_sitemap_is_tried_and_then_believed():
    planner, site = planner_with(), SiteMemory()
    pages = [Page(planner, site) for _ in range(50)]
    tried = [page for page in pages if page.claim(after=DAY)]
    assert len(tried) == 8
    for page in tried:
        page.visit(changed=True, after=DAY)
    assert all(page.claim(after=DAY) for page in pages)
    assert not any(page.claim(after=DAY) for page in pages), "already on its way"


def test_a_lying_sitemap_is_ignored_until_it_mends():
    page = Page(planner_with())
    assert page.claim(after=DAY)
    page.visit(after=DAY)
    answers = []
    for _ in range(5):
        answers.append(page.claim(after=DAY))
        page.visit(changed=True, after=DAY)
    assert not answers[0] and answers[-1]


def test_claims_that_are_old_repeated_far_ahead_or_too_soon_fetch_nothing():
    page = Page(planner_with(), SiteMemory(claim_honesty=9))
    claim = lambda modified: page.planner.claim(page.history, page.site, modified, page.now + 2 * HOUR)  # noqa: E731
    assert not claim(START - 5) and not claim(START + 400 * DAY) and not page.claim(after=60)
    assert claim(START + 9 * HOUR)  # a wrong time zone
    page.visit(changed=True, after=2 * HOUR)
    assert not claim(START + 9 * HOUR)
    assert not Page(planner_with(first=inf), page.site).claim(after=DAY)


class Crowd:
    """Pages of many rates under one planner, which is never told when they leave. Times are in units of `day_s`."""

    def __init__(self, day_s=DAY, **keys):
        self.planner, self.rng, self.day_s = planner_with(**keys), random.Random(1), day_s
        self.now, self.due = START, []

    def add(self, count):
        site = SiteMemory()
        for _ in range(count):
            page = Page(self.planner, site, now=self.now)
            heapq.heappush(self.due, (page.now + page.wait, self.day_s * 1000 ** self.rng.random(), page))

    def run(self, days):
        """Gives the revisits a day."""
        self.now += days * self.day_s
        visits = 0
        while self.due[0][0] < self.now:
            _, every_s, page = self.due[0]
            wait = page.live(self.rng, every_s)
            heapq.heapreplace(self.due, (page.now + wait, every_s, page))
            visits += 1
        return visits / days


@pytest.mark.parametrize("keys", [{"per_day": 20}, {"per_day": 20 * 8640, "day_s": 10, "first": 20, "min": 1}])
def test_the_budget_is_met_as_pages_come_and_go(keys):
    crowd = Crowd(**keys)

    def settled():
        crowd.run(140)
        return crowd.run(80)

    crowd.add(100)
    assert settled() == pytest.approx(20, rel=0.1)
    crowd.add(300)
    assert settled() == pytest.approx(20, rel=0.1)
    crowd.due = sorted(crowd.due)[::4]
    crowd.planner.share = 0.5
    assert settled() == pytest.approx(10, rel=0.1)


def test_a_max_that_the_budget_cannot_afford_holds_and_starves_no_other_type():
    crowd = Crowd(per_day=10, article=Intervals(max=5 * DAY))
    crowd.add(100)
    crowd.run(100)
    assert 20 <= crowd.run(50) < 24
    assert Page(crowd.planner, kind=PageType.HOME, now=crowd.now).wait < 100 * DAY


VISITS = st.tuples(
    st.booleans(), st.integers(0, 3), st.none() | st.floats(-1e9, 3e11), st.booleans(), st.floats(-1e3, 1e9)
)


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.lists(VISITS, max_size=25), st.sampled_from(PageType), st.sampled_from([None, 1, 10**9]))
def test_any_history_is_planned_within_bounds_and_survives_the_store(visits, kind, per_day):
    page = Page(planner_with(min=10, max=50 * DAY, per_day=per_day), kind=kind)
    for visit in visits:
        page.claim(after=DAY)
        wait = page.visit(*visit)
        assert 9.99 < wait < 50 * DAY + 0.01 if page.history.gone < 3 else wait is None
        assert page.planner.describe(page.history, page.site)[3] > 0
    for value, kind, most in (
        (page.history, History, 72),
        (page.site, SiteMemory, 150),
        (page.planner.load, Load, 900),
    ):
        packed = msgspec.msgpack.encode(value)
        assert len(packed) <= most and msgspec.msgpack.decode(packed, type=kind) == value
