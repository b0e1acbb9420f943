"""What a dispatcher's store must agree on at every commit: each tally with the keys that it counts."""

from collections import Counter

from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.rangemap import RangeMap
from dispatcher.frontier.queues import takes_room
from dispatcher.store import keys, records
from dispatcher.store.store import Store
from tests.simulation.web import host_of, require


def audit(name, disk):
    """Returns the records of the URLs in the ranges that the store owns."""
    store, ledger = Store(disk), records.decode(disk.get(keys.LEDGER), records.Ledger)
    spans = RangeMap(pb.RangeMap.FromString(disk.get(keys.MAP))).owned(name)

    def rows(kind):
        return {key: value for span in spans for key, value in store.rows(*keys.bounds(kind, span))}

    def same(what, tally, found):
        require(tally == found, f"{name}'s tally of {what} is", tally, "and its keys say", found)

    urls, places, standings, waiting, domains = {}, {}, Counter(), Counter(), Counter()
    hosts = {key[1:]: records.decode_host(value) for key, value in rows(keys.HOST).items()}
    for key, value in rows(keys.URL).items():
        point, url = key[1:17], key[17:].decode()
        record = urls[url] = records.decode_url(value)
        host = hosts[host_key := point + host_of(url).encode()]
        standings[host_key, record.standing] += 1
        domains[point, "fetched"] += bool(record.flags & records.COUNTED)
        domains[point, "queued"] += record.standing == records.QUEUED and takes_room(record)
        if record.band == records.NOWHERE:
            require(record.standing != records.QUEUED, url, "is queued, but waits nowhere")
            continue
        waiting[host_key, record.band] += 1
        if record.band == records.TIMED:
            places[keys.timer(host_key, record.number, url)] = b""
            require(host.timer_ms <= record.number, url, "is due before its host's first timer")
        else:
            places[keys.queue(host_key, record.band, record.number)] = url.encode()
            first, stop, _ = host.bands[record.band]
            require(first <= record.number < stop, url, "lies outside its band")
    same("places in queues", places, rows(keys.QUEUE) | rows(keys.TIMER))
    same("hosts' URLs", Counter({(k, s): n for k, host in hosts.items() for s, n in host.urls.items()}), standings)
    bands = {(key, band): run[2] for key, host in hosts.items() for band, run in host.bands.items()}
    timers = {(key, records.TIMED): host.timers for key, host in hosts.items()}
    same("bands and timers", Counter(bands | timers), waiting)
    stored = {key[1:]: records.decode(value, records.Domain) for key, value in rows(keys.DOMAIN).items()}
    same("domains", Counter({(p, n): getattr(d, n) for p, d in stored.items() for n in ("fetched", "queued")}), domains)
    same("URLs", Counter(ledger.urls), Counter(record.standing for record in urls.values()))
    same("the outbox", ledger.outbox, sum(1 for _ in store.rows(*keys.under(keys.OUTBOX))))
    return urls
