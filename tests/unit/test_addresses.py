"""An address's rate holds over every 10 s, among hosts and dispatchers, and little of it goes unused."""

import random

import pytest

from crawler.base.settings import Config, DispatcherSettings
from crawler.wire import peer_pb2 as pb
from dispatcher.frontier.addresses import WINDOW_S, Addresses
from dispatcher.regional.node import Mode, Node
from dispatcher.store import keys
from tests.simulation.dispatchers import SUFFIXES
from tests.simulation.world import MemoryDisk, Process, World

ADDRESS = "192.0.2.1"


def requests(seed, ip_delay_s, hosts, restless=False):
    """When each request of a minute begins. `hosts` says how many each dispatcher has at the address."""
    world, starts, bells = World(seed), [], {}
    process, chance, parts = Process(world, "all", 0), world.random, [Addresses() for _ in hosts]

    def host(addresses, key):
        while True:
            if restless:
                yield chance.choice((0, 0, 1, 25)) * chance.random()
            if (share := addresses.take(ADDRESS, key, chance.choice((0, 0, 1)) * restless, process.clock())) is None:
                yield bells.setdefault(key, []), 1000
                continue
            for turn in range(chance.randint(1, int(5 / share.pace_s) + 1)):
                yield share.pace_s * bool(turn)
                starts.append(world.now)
            addresses.give_back(share, process.clock() + share.pace_s)

    def release(addresses):
        while True:
            for key in addresses.released(now := process.clock()):
                world.ring(bells[key])
            yield min(addresses.next_at(now) - now, 0.05)

    def borrow(addresses):
        while True:
            yield 2
            for peer in parts:
                if peer is not addresses:
                    lent = peer.lend(str(parts.index(addresses)), addresses.wanted(now := process.clock()), now)
                    addresses.borrow(str(parts.index(peer)), lent, now)

    for index, (addresses, count) in enumerate(zip(parts, hosts, strict=True)):
        addresses.configure(ip_delay_s, len(hosts))
        for task in (release(addresses), borrow(addresses), *(host(addresses, (index, n)) for n in range(count))):
            process.spawn(task)
    world.run(60)
    return starts


@pytest.mark.parametrize("ip_delay_s", [0.05, 0.1, 0.3, 1])
def test_no_ten_seconds_hold_more_than_the_rate(ip_delay_s):
    most = int(WINDOW_S / ip_delay_s)
    for seed in range(12):
        chance = random.Random(seed)
        hosts = [chance.randint(1, 12), *(chance.choice((0, 1, 5)) for _ in range(chance.randint(0, 2)))]
        starts = requests(seed, ip_delay_s, hosts, restless=True)
        assert starts
        assert all(last - first > WINDOW_S - 1e-3 for first, last in zip(starts, starts[most:], strict=False)), seed


@pytest.mark.parametrize("hosts", [[1], [3], [30], [4, 4], [1, 0, 0], [20, 0, 0]], ids=str)
def test_busy_hosts_get_most_of_the_rate_even_beside_idle_dispatchers(hosts):
    assert 0.8 * 600 <= len(requests(0, 0.1, hosts)) <= 600


def test_a_loan_outlasts_the_lenders_restart():
    config = Config(dispatchers={name: DispatcherSettings(name) for name in "ab"})
    disk = MemoryDisk({keys.SUFFIXES: SUFFIXES.packed})
    node = Node(disk, config, "a", Mode(), lambda: 100, "1" * 16)
    stamp = node.agreement.stamp()
    stamp.sender = "b"
    assert node.deliver(pb.DeliverRequest(stamp=stamp, borrow=[ADDRESS])).lent == [ADDRESS]
    node.close()
    addresses = Node(disk, config, "a", Mode(), lambda: 101, "2" * 16).leases.addresses
    assert not addresses.take("192.0.2.2", b"other", 0, 101)  # it may have been asked just before the stop
    assert addresses.take("192.0.2.2", b"other", 0, 103)
    assert not addresses.take(ADDRESS, b"host", 0, 115)
    assert list(addresses.released(120)) == [b"host"]
