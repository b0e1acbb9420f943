"""One seed's run: a cluster crawls while things break, is healed, and must then finish with nothing lost."""

import itertools
from collections import Counter

from crawler.base.domains import point_of
from crawler.base.seeds import Seed
from crawler.base.settings import Config, CrawlSettings, DispatcherSettings
from dispatcher.exchange import locality
from dispatcher.exchange.rangemap import RangeMap, within
from dispatcher.exchange.revival import renew_identity, requeue_unstored
from dispatcher.store import keys, records
from dispatcher.store.store import Store
from tests.simulation.dispatchers import GENERAL, SUFFIXES, General, Machine, Regional
from tests.simulation.pools import Pool
from tests.simulation.stores import audit
from tests.simulation.web import OUTSIDE, Web, domain_of, require
from tests.simulation.world import MemoryDisk, Process, World

_HEALED_S = 600  # in which a healed cluster must finish


class Cluster:
    def __init__(self, seed, trace=False):
        self.world = world = World(seed, trace)
        self._random = random = world.random
        names = "abcd"[: random.choice((2, 3, 3, 3, 4))]
        standby = names[-1] if random.random() < 0.4 else ""
        self.config = Config(
            dispatchers={name: DispatcherSettings(name, standby=name == standby) for name in names},
            checkpoints=random.choice(("", "shelf")),
            checkpoint_every=random.choice((5, 20)),
            crawl=CrawlSettings(
                scope=random.choice(("all", "domain")),
                delay=random.choice((0, 0, 0.5, 1, 3)),
                ip_delay=random.choice((0, 0.1, 0.25, 0.25, 0.5)),
            ),
        )
        world.note(self.config.crawl.delay, "s of delay,", self.config.crawl.ip_delay, "s for an address")
        self.web, self.map = Web(world, self.config.crawl), RangeMap.founding(self.config, provisional=True)
        self._points = [point_of(domain) for domain in self.web.domains]
        self.machines = {
            name: Machine(MemoryDisk({keys.SUFFIXES: SUFFIXES.packed}), random.uniform(-10, 10)) for name in names
        }
        self.troubled, self.events = True, Counter()
        self.lost, self._unreplaced, self._gone, self._lost_files = [], [], [], set()
        self._pools = {(name, slot): None for name in names for slot in range(random.choice((1, 1, 2)))}
        self._numbers, self._seeded = itertools.count(), False
        self._operator = Process(world, "operator", 0)

    def run(self):
        """Returns how often each thing happened."""
        world, random = self.world, self._random
        self._operator.spawn(self._supervise())
        self._operator.spawn(self._seed())
        world.loss, world.repeats, world.stragglers = (random.choice((0, 0.01, 0.05)) for _ in range(3))
        faults = [self._crash, self._crash_in_commit, self._stop, self._cut, self._move, self._move, self._abort]
        faults = random.choices(faults + [self._lose] * 2 * bool(self.config.checkpoints), k=6)
        world.run(random.uniform(0, 5))
        for _ in range(random.randint(4, 20)):
            world.run(random.expovariate(0.5))
            random.choice(faults)()
        self._heal()
        until = world.now + _HEALED_S
        while not self._finished():
            require(world.now < until, "no end", _HEALED_S, "s after healing")
            world.run(2)
        self._check_end()
        return self.events + Counter(requests=self.web.served.total(), seconds=round(world.now))

    def _dispatchers(self):
        return [self.world.live[name] for name in self.machines if name in self.world.live]

    def _victim(self):
        return self._random.choice([process for process in self.world.live.values() if process is not self._operator])

    def _supervise(self):
        """Start what is not running, as systemd would, and replace what is lost, as an operator would."""
        live, random = self.world.live, self._random
        while True:
            for name, machine in self.machines.items():
                if name not in live and name not in self.lost and random.random() < 0.7:
                    machine.disk.lose_power(random)
                    if machine.disk.get(keys.LEDGER):
                        audit(name, machine.disk)
                    Regional(self, name)
            for (name, slot), pool in self._pools.items():
                if not (pool and pool.alive) and name not in self.lost and random.random() < 0.7:
                    self._pools[name, slot] = Pool(self, f"pool-{name}{next(self._numbers)}", name)
            if GENERAL not in live and random.random() < 0.7:
                General(self)
            if self._unreplaced and self._may_transfer() and (takers := self._dispatchers()):
                live[GENERAL].change(self.map.begun(self._unreplaced[0], random.choice(takers).name, takeover=True))
            yield random.uniform(0.1, 1.5)

    def _seed(self):
        """AddSeeds is repeated until it is acknowledged."""

        def add(dispatcher):
            dispatcher.node.add_seeds(Seed(url) for url in self.web.seeds)
            if not self.config.checkpoints or (yield from dispatcher.cover(dispatcher.node.ledger.commit, 45)):
                self._seeded = True

        while not self._seeded:
            if dispatchers := self._dispatchers():
                (dispatcher := self._random.choice(dispatchers)).spawn(add(dispatcher))
            yield 3

    def _crash(self):
        self._victim().kill()
        self.events["crashes"] += 1

    def _crash_in_commit(self):
        if dispatchers := self._dispatchers():
            self._random.choice(dispatchers).node.store.disk.fuse = self._random.randint(1, 8)

    def _stop(self):
        if (victim := self._victim()).name != GENERAL:
            victim.stop()
            self.events["stops"] += 1

    def _cut(self):
        random, one = self._random, self._victim().name
        others = [name for name in self.world.live if random.random() < 0.6]
        pairs = [(one, other) for other in others] + [(other, one) for other in others if random.random() < 0.8]
        self.world.note("cut:", *pairs)
        self.world.cuts += pairs
        self.world.after(random.uniform(1, 30), self._mend, pairs)
        self.events["cuts"] += 1

    def _mend(self, pairs):
        self.world.cuts = [pair for pair in self.world.cuts if pair not in pairs]

    def _may_transfer(self):
        return GENERAL in self.world.live and not (self.map.provisional or self.map.transfer)

    def _move(self):
        random, point = self._random, self._random.choice(self._points)
        source = self.map.owner(point)
        targets = [other.name for other in self._dispatchers() if other.name != source]
        if self._may_transfer() and targets and source not in self.lost:
            span = random.choice(((point, point), (keys.FIRST_POINT, point), (point, keys.LAST_POINT), keys.EVERYTHING))
            self.world.live[GENERAL].change(self.map.begun(source, random.choice(targets), span))
            self.events["transfers begun"] += 1
            if random.random() < 0.4:  # a transfer is short, so aim a fault at it
                fault = random.choice((self._abort, self._crash, self._crash_in_commit, self._cut, self._lose))
                self.world.after(random.uniform(0, 2), lambda: self.troubled and fault())

    def _abort(self):
        """As when the general dispatcher finds a transfer stalled, which can be at any step."""
        if self.map.transfer and GENERAL in self.world.live:
            self.world.live[GENERAL].change(self.map.ended(commit=False))
            self.events["transfers aborted"] += 1

    def _lose(self, name=""):
        name = name or self._random.choice(list(self.machines))
        if name in self.lost or len(self.lost) + 1 == len(self.machines) or not self.machines[name].checkpoint:
            return
        self.world.note(name, "is lost")
        self.lost.append(name)
        if self._random.random() < 0.25:
            self.world.after(self._random.uniform(0, 5), self._rebuild, name)
        else:
            self._unreplaced.append(name)
        self.events["machines lost"] += 1
        if name in self.world.live:
            self.world.live[name].kill()
        for pool in self._pools.values():
            if pool and pool.dispatcher == name and self._random.random() < 0.5:
                self._lost_files.add(f"{pool.name}.warc.gz")
                pool.kill()
            elif pool and pool.dispatcher == name:  # it runs elsewhere, and works on until its leases end
                self.world.after(12, pool.kill)

    def _rebuild(self, name):
        """The dispatcher comes back in its own place, on a new disk."""
        machine = self.machines[name]
        machine.disk = MemoryDisk(machine.checkpoint)
        store, now = Store(machine.disk), self._operator.clock() + machine.offset_s
        for _ in requeue_unstored(store, self.config, name, None, self.is_stored, now):
            pass
        renew_identity(store, f"{self._random.getrandbits(64):016x}")
        self.lost.remove(name)
        self.events["rebuilds"] += 1

    def is_stored(self, file):
        return file not in self._lost_files

    def committed(self, transfer):
        self.events["takeovers" if transfer.takeover else "moves"] += 1
        if transfer.takeover:
            self._unreplaced.remove(transfer.source)
            if self._random.random() < 0.4:  # it was not gone after all, and comes back with its old store
                self.lost.remove(transfer.source)
                self.events["returns"] += 1
            else:
                self._gone.append(transfer.source)
        elif self.troubled and self._random.random() < 0.5:  # when the least of the move is in a checkpoint
            self.world.after(0, self._lose, self._random.choice((transfer.source, transfer.source, transfer.target)))

    def _heal(self):
        world, self.troubled = self.world, False
        world.note("healed")
        world.loss = world.repeats = world.stragglers = 0
        world.cuts.clear()
        for machine in self.machines.values():
            machine.disk.fuse = 0

    def check_owners(self):
        working = [(d.name, d.node.agreement.map) for d in self._dispatchers() if "fence" not in d.node.leases.pauses]
        for (one, ours), (other, theirs) in itertools.combinations(working, 2):
            both = ours.epoch != theirs.epoch and any(within(ours.worked(one), s) for s in theirs.worked(other))
            require(not both, "two owners:", one, "at epoch", ours.epoch, "and", other, "at", theirs.epoch)

    def _finished(self):
        nodes = [dispatcher.node for dispatcher in self._dispatchers()]
        if not self._seeded or self.map.transfer or len(nodes) + len(self._gone) < len(self.machines):
            return False
        return not any(
            node.agreement.map.epoch != self.map.epoch
            or node.ledger.urls.get(records.QUEUED)
            or node.ledger.outbox
            or node.has_chores()
            or any(node.outbox.kept.values())
            for node in nodes
        )

    def _check_end(self):
        web, urls, totals = self.web, {}, Counter()
        for dispatcher in self._dispatchers():
            disk = dispatcher.node.store.disk
            owned = audit(dispatcher.name, disk)
            require(len(owned) == len(disk.scan(*keys.under(keys.URL), 10**6)), dispatcher.name, "keeps others' URLs")
            urls |= owned
            totals.update(locality.totals(dispatcher.node.ledger))
        for url in web.links:
            require(url in urls and urls[url].standing == records.FETCHED and web.served[url], "URL lost:", url)
        require(len(urls) == len(web.links), "URLs out of scope were queued")
        if not self.events["machines lost"]:
            links = [(url, link) for url, links in web.links.items() for link in links]
            outside = sum(link == OUTSIDE for _, link in links)
            true = (len(links) - outside, sum(domain_of(url) == domain_of(link) for url, link in links), outside)
            counted = (totals["links"], totals["same_domain"], totals["out_of_scope"])
            require(counted == true, "links miscounted:", counted, "for", true)
            require(0 <= totals["pages"] - len(urls) <= len(web.errors), "pages miscounted:", totals["pages"])
