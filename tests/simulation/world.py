"""A fake clock, network and disk. All chance comes from one seeded generator, so a seed replays a run exactly.

A task is a generator. It yields a time to sleep, or a bell and the longest time to wait for it.
"""

import heapq
import inspect
import itertools
import random

from sortedcontainers import SortedDict


class Crash(Exception):
    """Ends the process in whose task it is raised."""


class World:
    def __init__(self, seed, trace=False):
        self.random, self.now, self.trace = random.Random(seed), 0.0, trace
        self.live = {}
        self.cuts = []  # pairs of names, each for one direction
        self.loss = self.repeats = self.stragglers = 0.0
        self._events, self._order = [], itertools.count()

    def note(self, *words):
        if self.trace:
            print(f"{self.now:8.3f}", *words)

    def after(self, wait_s, action, *args):
        heapq.heappush(self._events, (self.now + wait_s, next(self._order), action, args))

    def run(self, for_s):
        until, events = self.now + for_s, self._events
        while events and events[0][0] <= until:
            self.now, _, action, args = heapq.heappop(events)
            action(*args)
        self.now = until

    def ring(self, bell):
        for sleeper in bell:
            if sleeper:
                self.after(0, self.wake, sleeper)
        bell.clear()

    def wake(self, sleeper):
        """`sleeper` is a list that the first of a bell and a time-out empties."""
        if not sleeper:
            return
        process, task = sleeper.pop()
        if not process.alive:
            return
        try:
            wait = next(task, None)
        except Crash:
            process.kill()
            return
        if wait is None:
            del process.tasks[task]
            return
        sleeper = [(process, task)]
        if type(wait) is tuple:
            bell, wait = wait
            bell.append(sleeper)
        self.after(max(wait, 1e-6), self.wake, sleeper)

    def send(self, source, target, action, *args):
        """A message arrives never, once or twice, and maybe after later ones."""
        chance = self.random.random
        if (source, target) in self.cuts or chance() < self.loss:
            return
        self.after(12 * chance() ** 2 if chance() < self.stragglers else 0.001 + 0.02 * chance(), action, *args)
        if chance() < self.repeats:
            self.after(15 * chance() ** 3, action, *args)


class Process:
    def __init__(self, world, name, offset_s):
        self.world, self.name, self.alive, self.tasks = world, name, True, {}
        self._epoch_s = 1.8e9 + offset_s
        world.live[name] = self
        world.note(name, "starts")

    def clock(self):
        return self._epoch_s + self.world.now

    def spawn(self, task):
        self.tasks[task] = None
        self.world.after(0, self.world.wake, [(self, task)])

    def kill(self):
        if self.alive:
            self.world.note(self.name, "ends")
            self.alive = False
            del self.world.live[self.name]
            for task in self.tasks:
                task.close()

    def call(self, target, method, request, timeout_s=10):
        """The answer, or None if it is refused or late."""
        world, answers, bell = self.world, [], []

        def answered(reply):
            answers.append(reply)
            world.ring(bell)

        def serve(server):
            reply = getattr(server, method)(request)
            if inspect.isgenerator(reply):
                reply = yield from reply
            world.send(target, self.name, answered, reply)

        def arrived():
            if server := world.live.get(target):
                server.spawn(serve(server))
            else:
                world.send(target, self.name, answered, None)

        world.send(self.name, target, arrived)
        yield bell, timeout_s
        return answers[0] if answers else None


class MemoryDisk:
    def __init__(self, rows):
        self.rows = SortedDict(rows)
        self.get = self.rows.get
        self.fuse = 0  # if set, the process crashes in that many writes from now, before the sync
        self._undo = []

    def scan(self, start, stop, limit):
        found = itertools.islice(self.rows.irange(start, stop, (True, False)), limit)
        return [(key, self.rows[key]) for key in found]

    def write(self, changes, sync):
        self._undo.append({key: self.get(key) for key in changes})
        self._apply(changes)
        self.fuse -= 1
        if not self.fuse:
            raise Crash
        if sync:
            self._undo.clear()

    def lose_power(self, random):
        for _ in range(random.randint(0, len(self._undo))):
            self._apply(self._undo.pop())
        self._undo.clear()
        self.fuse = 0

    def _apply(self, changes):
        for key, value in changes.items():
            if value is None:
                self.rows.pop(key, None)
            else:
                self.rows[key] = value
