"""The schedule gives each offered host once, to its own pool, and never before its earliest offer."""

import math
import random

import pytest

from dispatcher.frontier.schedule import Schedule


@pytest.mark.parametrize("seed", range(20))
def test_it_agrees_with_a_plain_table_of_times(seed):
    chance, pools, due, now = random.Random(seed), ["a", "b"], {}, 0

    def pool_of(key):
        return pools[key[0] % len(pools)]

    schedule = Schedule(pool_of)
    for _ in range(300):
        for _ in range(chance.randrange(5)):
            key, at = bytes([chance.randrange(30)]), chance.choice((now + chance.uniform(-2, 20), math.inf))
            schedule.offer(key, at)
            due[key] = min(due.get(key, math.inf), at)
        if chance.random() < 0.1:
            pools[:] = "abc"[: chance.randint(1, 3)]
            schedule.regroup()
        now += chance.random()
        schedule.sort(now, lambda key: key[0] < 5)
        pool = chance.choice(pools)
        ready = sorted(key for key, at in due.items() if at <= now and pool_of(key) == pool)
        assert schedule.has_ready(pool) == bool(ready)
        assert sorted(iter(lambda pool=pool: schedule.take(pool), None)) == ready
        due = {key: at for key, at in due.items() if key not in ready}
        assert schedule.next_at() == min((at for at in due.values() if at > now), default=math.inf)


def test_hosts_come_by_time_with_the_warm_ones_first():
    schedule = Schedule(lambda _: "pool")
    for key, at in ((b"late", 2), (b"warm", 3), (b"early", 1), (b"as early", 1)):
        schedule.offer(key, at)
    schedule.sort(3, lambda key: key == b"warm")
    assert list(iter(lambda: schedule.take("pool"), None)) == [b"warm", b"early", b"as early", b"late"]


def test_a_host_brought_forward_again_and_again_comes_once_and_hides_no_other():
    schedule = Schedule(lambda _: "pool")
    schedule.offer(b"other", 9000)
    for at in range(5000, 0, -1):
        schedule.offer(b"host", at)
    schedule.sort(10_000, lambda _: False)
    assert list(iter(lambda: schedule.take("pool"), None)) == [b"host", b"other"]
