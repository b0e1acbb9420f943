"""However URLs are queued, timed and removed, a host gives them in order and the store's tallies stay true."""

import random

import pytest

from crawler.base.settings import Config, DispatcherSettings
from dispatcher.regional.node import Mode, Node
from dispatcher.store import keys, records
from tests.simulation.dispatchers import SUFFIXES
from tests.simulation.stores import audit
from tests.simulation.world import MemoryDisk

HOSTS = ("a.test", "a.test.test", "www.a.test")  # one name begins another, and two share a domain


def opened(disk):
    return Node(disk, Config(dispatchers={"one": DispatcherSettings("one")}), "one", Mode(), lambda: 1, "0" * 16)


@pytest.mark.parametrize("seed", range(15))
def test_they_agree_with_plain_lists(seed):
    chance, disk = random.Random(seed), MemoryDisk({keys.SUFFIXES: SUFFIXES.packed})
    node, bands, timers, now = opened(disk), {}, {}, 1
    for _ in range(80):
        queues, now = node.core.queues, now + 1
        for _ in range(chance.randint(1, 5)):
            site = node.core.sites.of(url := f"http://{chance.choice(HOSTS)}/{chance.randrange(8)}")
            record, action = queues.get(site, url), chance.choice(("queue", "time", "settle", "remove"))
            bands.pop(url, None)
            timers.pop(url, None)
            if record is None:
                bands[url] = chance.randrange(3)
                queues.put_in_band(site, url, records.Url("", 0, chance.randrange(2), 0, 0, 0), bands[url], now)
            elif action == "queue":
                bands[url] = chance.randrange(3)
                queues.requeue(site, url, record, now, bands[url])
            elif action == "remove":
                queues.remove(site, url, record)
            else:
                if action == "time":
                    timers[url] = now + chance.randrange(-3, 10) + 0.5
                queues.take_out(site, url, record)
                queues.put(site, url, record, records.FETCHED, timers.get(url))
        node.commit()
        if chance.random() < 0.1:
            node = opened(disk)
        audit("one", disk)
        site, limit = node.core.sites.of(root := f"http://{chance.choice(HOSTS)}/"), chance.randint(1, 9)
        head = node.core.queues.head(site.key, node.core.queues.hosts.read(site.key), now, limit)
        found = sorted((url for url in bands if url.startswith(root)), key=bands.get)
        due = [url for at, url in sorted((at, url) for url, at in timers.items()) if at <= now and url.startswith(root)]
        assert len(head) == min(limit, len(found) + len(due))
        taken = sum(url in bands for url in head)
        assert [url for url in head if url in bands] == found[:taken]
        assert [url for url in head if url not in bands] == due[: len(head) - taken]
        assert taken >= min(len(found), limit // 2) and len(head) - taken >= min(len(due), limit // 2)
