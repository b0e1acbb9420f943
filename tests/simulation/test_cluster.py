"""The seeded simulation passes on the code as it is, and fails on code with a planted fault."""

from collections import Counter

import pytest

from dispatcher.exchange.courier import Courier
from dispatcher.exchange.moves import Moves
from dispatcher.frontier.addresses import Addresses
from dispatcher.regional import node
from tests.simulation.cluster import Cluster
from tests.simulation.web import Broken


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_every_promise_holds_through_faults(first):
    events = Counter()
    for seed in range(first, first + 50):
        try:
            events += Cluster(seed).run()
        except Exception as error:
            error.add_note(f"To replay it: python -m tests.simulation {seed} 1")
            raise
    assert {"crashes", "stops", "cuts", "moves", "transfers aborted", "takeovers", "returns", "rebuilds"} <= {*events}


def test_a_copy_that_begins_again_on_a_new_disk_waits_for_a_new_checkpoint():
    assert Cluster(2541).run()["rebuilds"]


def test_a_seed_replays_exactly(capsys):
    def story(seed):
        Cluster(seed, trace=True).run()
        return capsys.readouterr().out

    assert story(1) == story(1) != story(2)


def forget_links_before_they_are_acknowledged(monkeypatch):
    pack = Courier.pack

    def hasty(self, name, now):
        parcel = pack(self, name, now)
        self._outbox.remove(name, parcel.rows)
        return parcel

    monkeypatch.setattr(Courier, "pack", hasty)


def skip_the_wait_after_an_unclean_start(monkeypatch):
    monkeypatch.setattr(node, "TERM_S", 0)


def copy_before_the_leases_are_back(monkeypatch):
    def hasty(self):
        self.frozen_commit = self.frozen_commit or self._core.ledger.commit
        return False

    monkeypatch.setattr(Moves, "freeze", hasty)


def give_each_dispatcher_the_whole_rate(monkeypatch):
    configure = Addresses.configure
    monkeypatch.setattr(Addresses, "configure", lambda self, ip_delay_s, _: configure(self, ip_delay_s, 1))


@pytest.mark.parametrize(
    ("plant", "symptom"),
    [
        (forget_links_before_they_are_acknowledged, "URL lost"),
        (skip_the_wait_after_an_unclean_start, "two requests at a time|delay broken"),
        (copy_before_the_leases_are_back, "two requests at a time|delay broken|tally|miscounted|no end"),
        (give_each_dispatcher_the_whole_rate, "address rate broken"),
    ],
)
def test_a_planted_fault_is_caught(monkeypatch, plant, symptom):
    plant(monkeypatch)
    with pytest.raises(Broken, match=symptom):
        for seed in range(200):
            Cluster(seed).run()
