"""Fetches against freshness: the real planner beside a uniform interval, Nutch's rule and an optimum told the rates.

Every policy meets the same seeded changes. Freshness is the exact share of time for which a copy matches its page.
The planner has the default settings and sees only "changed" or "unchanged": no dates, no hint of the mix.

    python -m tests.bench.freshness [--pages N] [--seed N] [--plot docs/freshness.svg]
"""

import argparse
import heapq
import math
import random
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from crawler.base.kinds import PageType
from crawler.base.settings import RevisitSettings
from dispatcher.frontier.revisit import Load, Planner, SiteMemory, Visit

DAY = 86400.0
END_S = 730 * DAY
PAGES_PER_SITE = 50
MIXES = {"steady": math.inf, "shifting": 365 * DAY}  # the mean time for which a page keeps its rate


@dataclass
class Page:
    spells: list  # (start, end, changes a second)
    changes: list  # times, ending with infinity


class Result(NamedTuple):
    fetches: float  # revisits a page a year
    freshness: float


def make_pages(count, seed, mix):
    rng = random.Random(seed)
    pages = []
    for _ in range(count):
        page, start = Page([], []), 0.0
        while start < END_S:
            end = min(start + MIXES[mix] * rng.expovariate(1), END_S)
            rate = 0.001 * 4000 ** rng.random() / DAY
            page.spells.append((start, end, rate))
            while (start := start + rng.expovariate(rate)) < end:
                page.changes.append(start)
            start = end
        page.changes.append(math.inf)
        pages.append(page)
    return pages


def next_change(page, time):
    return page.changes[bisect_right(page.changes, time)]


def score(pages, schedules):
    """A schedule is a page's fetch times, from 0."""
    fetches = fresh_s = 0
    for page, times in zip(pages, schedules, strict=True):
        fetches += len(times) - 1
        fresh_s += sum(min(next_change(page, start), end) - start for start, end in pairwise([*times, END_S]))
    return Result(fetches / len(pages) * 365 * DAY / END_S, fresh_s / len(pages) / END_S)


def uniform(pages, per_year):
    visits = round(per_year * END_S / (365 * DAY)) + 1
    return score(pages, [[END_S * n / visits for n in range(visits)]] * len(pages))


def nutch(pages):
    def schedule(page):
        times, interval = [0.0], 30 * DAY
        while (now := times[-1] + interval) < END_S:
            interval *= 0.8 if next_change(page, times[-1]) <= now else 1.4
            interval = min(max(interval, DAY / 24), 365 * DAY)
            times.append(now)
        return times

    return score(pages, map(schedule, pages))


@cache
def best_changes_per_visit(cost):
    """Solves 1 - (1 + x) exp(-x) = cost: at the optimum, one more fetch buys the same on every page."""
    low, high = 0.0, 50.0
    for _ in range(30):
        x = (low + high) / 2
        low, high = (x, high) if 1 - (1 + x) * math.exp(-x) < cost else (low, x)
    return high


def optimum(pages, price_s):
    """Knows each rate and the moment that it shifts, but not the changes. Gives up on pages that change too fast."""

    def schedule(page):
        times = [0.0]
        for start, end, rate in page.spells:
            if rate * price_s < 1:
                visits = max(round((end - start) * rate / best_changes_per_visit(rate * price_s)), 1)
                times += [start + (end - start) * n / visits for n in range(start == 0, visits)]
        return times

    return score(pages, map(schedule, pages))


def orbweave(pages, per_year):
    """With a budget of so many revisits a page a year, or with none."""
    planner = Planner(RevisitSettings(per_day=per_year and 1000), Load())
    planner.share = (per_year or 0) * len(pages) / 365 / 1000  # a share, as per_day is a whole number
    sites = [SiteMemory() for _ in range(0, len(pages), PAGES_PER_SITE)]
    histories, schedules = [None] * len(pages), [[] for _ in pages]
    due = [(0.0, n) for n in range(len(pages))]
    while due[0][0] < END_S:
        now, n = due[0]
        site, times = sites[n // PAGES_PER_SITE], schedules[n]
        changed = bool(times) and next_change(pages[n], times[-1]) <= now
        histories[n] = planner.observe(histories[n], site, Visit("", PageType.ARTICLE, changed, 0, None, False), now)
        times.append(now)
        heapq.heapreplace(due, (planner.plan(histories[n], site, now), n))
    return score(pages, schedules)


def fetches_for(freshness, curve):
    """Read off a curve of results, between the two that bracket the freshness."""
    for low, high in pairwise(sorted(curve)):
        if low.freshness <= freshness <= high.freshness:
            part = (freshness - low.freshness) / (high.freshness - low.freshness)
            return low.fetches * (high.fetches / low.fetches) ** part
    raise ValueError(f"no result on each side of {freshness:.3f}: {curve}")


def compare(pages, budgets):
    """Nutch's result, the other policies' curves, and what each of the four needs for Nutch's freshness."""
    rule = nutch(pages)
    curves = {
        "Uniform": list(map(partial(uniform, pages), (8, 12, 18, 27, 40, 50, 60, 75, 90, 130))),
        "Orbweave": list(map(partial(orbweave, pages), budgets)),
        "Optimum": [optimum(pages, days * DAY) for days in (10, 6, 4, 2.8, 2, 1.4, 1, 0.7, 0.5, 0.35)],
    }
    needs = {"Nutch": rule.fetches} | {name: fetches_for(rule.freshness, curve) for name, curve in curves.items()}
    return rule, curves, needs


def plot(comparisons, path):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.hashsalt": "freshness", "svg.fonttype": "none", "font.size": 10})
    figure, panels = plt.subplots(1, 2, figsize=(9.5, 4), sharey=True, layout="constrained")
    styles = {
        "Optimum": {"color": "#555555", "linestyle": "--", "label": "Optimum, told the rates"},
        "Orbweave": {"color": "#0072b2", "marker": "o", "markersize": 4, "label": "Orbweave, with a budget"},
        "Uniform": {"color": "#e69f00", "label": "Uniform interval"},
    }
    for panel, (mix, (rule, curves, unbudgeted)) in zip(panels, comparisons.items(), strict=True):
        for name, style in styles.items():
            panel.plot(*zip(*curves[name], strict=True), **style)
        panel.plot(*unbudgeted, "D", color="#0072b2", fillstyle="none", label="Orbweave, no budget")
        panel.plot(*rule, "s", color="#b2182b", label="Nutch's rule")
        panel.axhline(rule.freshness, color="#b2182b", linewidth=0.6, linestyle=":")
        panel.set(title=f"{mix.capitalize()} rates", xlabel="Revisits a page a year", xscale="log")
        panel.set_xticks([10, 20, 50, 100, 200], ["10", "20", "50", "100", "200"])
        panel.minorticks_off()
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Share of the time that a copy is fresh")
    panels[0].yaxis.set_major_formatter("{x:.0%}")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", metavar="FILE")
    arguments = parser.parse_args()
    budgets = (10, 16, 25, 36, 50, 80)
    comparisons = {}
    for mix in MIXES:
        pages = make_pages(arguments.pages, arguments.seed, mix)
        rule, curves, needs = compare(pages, budgets)
        unbudgeted = orbweave(pages, None)
        comparisons[mix] = rule, curves, unbudgeted
        print(f"{mix} rates: revisits a page a year for a freshness of {rule.freshness:.1%}")
        for name, fetches in needs.items():
            print(f"  {name:9}{fetches:7.1f}   Orbweave needs {needs['Orbweave'] / fetches:.2f} of that")
        spent = (f"{run.fetches:.1f} of {budget}" for run, budget in zip(curves["Orbweave"], budgets, strict=True))
        print(f"  budgets spent: {', '.join(spent)}")
        print(f"  no budget: {unbudgeted.fetches:.1f} revisits, freshness {unbudgeted.freshness:.1%}")
    if arguments.plot:
        plot(comparisons, arguments.plot)


if __name__ == "__main__":
    main()
