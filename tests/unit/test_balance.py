from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.base.domains import point_of
from crawler.base.settings import Config, DispatcherSettings
from dispatcher.exchange.rangemap import RangeMap, share_of
from dispatcher.general.balance import plan

NAMES = ["east", "west", "north", "south"]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
weights = st.lists(st.integers(1, 50) | st.integers(1, 100_000), max_size=40)


def founded(owners):
    nodes = {name: DispatcherSettings("127.0.0.1:1", standby=index >= owners) for index, name in enumerate(NAMES)}
    return RangeMap.founding(Config(dispatchers=nodes), provisional=False)


def domains(sizes):
    return {point_of(f"site{index}.example"): size for index, size in enumerate(sizes)}


def balanced(map, sizes, sharers, drain=""):
    """The map after the plan, the URLs of each dispatcher by it, and the steps."""
    urls = {name: Counter() for name in NAMES}
    for point, size in sizes.items():
        urls[map.owner(point)][int.from_bytes(point[:2])] += size
    for step in (steps := plan(map, urls, sharers, drain)):
        map = map.begun(step.source, step.target, step.span).ended(commit=True)
    return map, [sum(size for point, size in sizes.items() if map.owner(point) == name) for name in NAMES], steps


def test_a_newcomer_gets_its_share_in_one_move_from_each():
    sizes = domains([10] * 3000)
    map, loads, steps = balanced(founded(3), sizes, NAMES)
    assert len(steps) == 3 and all(abs(load - 7500) < 100 for load in loads)
    assert not balanced(map, sizes, NAMES)[2]


def test_an_empty_cluster_is_split_by_hash_space():
    map = balanced(founded(1), {}, NAMES)[0]
    assert [share_of(map.owned(name)) for name in NAMES] == [0.25] * 4


def test_a_giant_and_a_placed_domain_stay():
    sizes = domains([100_000, 10, *[10] * 20])
    giant, placed, *_ = sizes
    map = founded(1).begun("east", "west", (placed, placed)).ended(commit=True)
    map, loads, _ = balanced(map, sizes, NAMES[:3])
    assert (map.owner(giant), map.owner(placed), loads[0]) == ("east", "west", 100_000)


@seeded
@given(weights, st.integers(1, 4))
def test_rebalancing_never_makes_it_worse(sizes, owners):
    sizes, map = domains(sizes), founded(owners)
    before = [sum(size for point, size in sizes.items() if map.owner(point) == name) for name in NAMES]
    _, after, steps = balanced(map, sizes, NAMES)
    assert max(after) <= max(before) and min(after) >= min(before)
    assert not (steps and sizes) or sum(n * n for n in after) < sum(n * n for n in before)


@seeded
@given(weights, st.integers(2, 4))
def test_draining_leaves_nothing_and_moves_nothing_else(sizes, owners):
    map, _, steps = balanced(founded(owners), domains(sizes), NAMES[1:], "east")
    assert not map.owned("east") and {step.source for step in steps} == {"east"} and len(steps) <= 3
