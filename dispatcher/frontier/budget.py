"""The price of a fetch: the seconds of freshness that a revisit must buy, set so that revisits meet a budget.

No page is counted or remembered. Each plan adds to the demand, and fades over the interval that it planned, so pages
that vanish or move away stop counting by themselves. Demand is recorded as it would be at a price of 1, so the price
that meets the budget can be read off at once, without waiting for long intervals to run out.
"""

from math import exp, log2

import msgspec

_ELASTICITY = 0.6  # intervals grow about as this power of the price; an error here slows convergence but leaves no bias
_LEAST_PRICE_S, _MOST_PRICE_S = 1e-3, 1e10
_LEAST_FREE = 0.1  # of the budget, kept for other pages however much the forced revisits take
_TICK_S = 0.25
_PAYBACK = 2.0  # overspending is made good over this many mean intervals


class Load(msgspec.Struct, array_like=True):
    """What one dispatcher's plans add up to."""

    price_s: float = _LEAST_PRICE_S
    priced_at: float = 0.0
    demand: dict[int, float] = {}  # by the interval's power of two: fetches a second at a price of 1
    forced: dict[int, float] = {}  # likewise: fetches a second that the operator's `max` calls for at any price
    headroom: float = 0.0  # the demand that may be added before the price is worked out again
    debt: float = 0.0  # revisits made beyond the budget; negative if short of it


def price(load: Load, per_s: float, now: float) -> float:
    """The price at which the demand comes to `per_s` revisits a second."""
    if load.headroom > 0 and 0 <= now - load.priced_at < _TICK_S:
        return load.price_s
    elapsed_s = max(now - load.priced_at, 0.0)
    load.priced_at = now
    total, span = _fade(load.demand, elapsed_s)
    forced_per_s, _ = _fade(load.forced, elapsed_s)
    if total < 1e-30:
        load.debt, load.price_s = 0.0, _LEAST_PRICE_S
        return load.price_s
    most_debt = per_s * _PAYBACK * span / total
    load.debt = min(max(load.debt - per_s * elapsed_s, -most_debt / 2), most_debt * 2)
    wanted = max(per_s * exp(-load.debt / most_debt) - forced_per_s, per_s * _LEAST_FREE)
    load.price_s = min(max((total / wanted) ** (1 / _ELASTICITY), _LEAST_PRICE_S), _MOST_PRICE_S)
    load.headroom = total / 50
    return load.price_s


def book(load: Load, interval_s: float, is_forced: bool) -> None:
    """Count one revisit, planned at the present price."""
    power = min(max(round(log2(interval_s)), -4), 32)
    if is_forced:
        load.forced[power] = load.forced.get(power, 0.0) + 1 / 2.0**power
        return
    amount = load.price_s**_ELASTICITY / 2.0**power
    load.demand[power] = load.demand.get(power, 0.0) + amount
    load.headroom -= amount


def _fade(demand: dict[int, float], elapsed_s: float) -> tuple[float, float]:
    """Age the demand. Gives its sum, and its sum weighted by interval."""
    total = span = 0.0
    for power, amount in demand.items():
        interval_s = 2.0**power
        demand[power] = amount = amount * exp(-elapsed_s / interval_s)
        total += amount
        span += amount * interval_s
    return total, span
