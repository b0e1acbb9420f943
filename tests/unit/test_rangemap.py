"""Whatever is moved, the range map gives each point one owner, and moves only what was asked."""

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.base.settings import Config, DispatcherSettings
from dispatcher.admin.requests import span_in
from dispatcher.exchange.rangemap import POINTS, RangeMap, hex_span, share_of, within, without

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
numbers = st.sampled_from([0, 1, 2, POINTS // 2 - 1, POINTS // 2, POINTS - 2, POINTS - 1]) | st.integers(0, POINTS - 1)
spans = st.tuples(numbers, numbers).map(lambda ends: tuple(end.to_bytes(16) for end in sorted(ends)))


def founded(names, provisional=False):
    dispatchers = {name: DispatcherSettings(name) for name in names}
    return RangeMap.founding(Config(dispatchers=dispatchers), provisional=provisional)


def edges(spans):
    near = {int.from_bytes(end) + step for span in spans for end in span for step in (-1, 0, 1)}
    return [number.to_bytes(16) for number in near if 0 <= number < POINTS]


def holds(spans, point):
    return any(first <= point <= last for first, last in spans)


@seeded
@given(st.integers(1, 40))
def test_the_first_map_splits_the_points_evenly_in_configured_order(count):
    names = [f"n{count - index}" for index in range(count)]
    map = founded(names)
    for point in edges(span for span, _ in map.ranges):
        assert map.owner(point) == names[int.from_bytes(point) * count >> 128]


def test_nobody_works_by_a_provisional_map():
    map = founded("ab", provisional=True)
    assert (map.worked("a"), map.worker(bytes(16))) == ([], "")
    assert map.confirmed().worker(bytes(16)) == "a"


@seeded
@given(st.lists(spans, max_size=3), spans, spans)
def test_spans_cut_as_sets_do(some, hole, other):
    for point in edges([*some, hole, other]):
        assert holds(within(some, hole), point) == (holds(some, point) and holds([hole], point))
        assert holds(without(some, [hole, other]), point) == (holds(some, point) and not holds([hole, other], point))


@seeded
@given(spans)
def test_a_printed_span_reads_back(span):
    assert span_in(*hex_span(span)) == span


@seeded
@given(st.lists(st.tuples(st.permutations("abc"), spans, st.booleans()), min_size=1, max_size=6))
def test_a_transfer_pauses_and_moves_only_the_sources_part_of_its_span(transfers):
    before = founded("abc")
    for (source, target, _), span, commit in transfers:
        during = before.begun(source, target, span)
        after = during.ended(commit=commit)
        assert before.epoch < during.epoch < after.epoch
        for point in edges([span, *(part for part, _ in before.ranges + after.ranges)]):
            owner = before.owner(point)
            moving = owner == source and holds([span], point)
            assert (during.owner(point), during.worker(point)) == (owner, "" if moving else owner)
            assert after.worker(point) == (target if moving and commit else owner)
            for map in (during, after):
                assert "".join(name for name in "abc" if holds(map.worked(name), point)) == map.worker(point)
        assert share_of(part for name in "abc" for part in after.owned(name)) == 1
        before = after
