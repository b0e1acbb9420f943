"""Making a store that comes from a checkpoint fit for use. Nobody else has it open."""

from collections.abc import Callable

from crawler.base.domains import Suffixes
from crawler.base.settings import Config
from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.agreement import Agreement
from dispatcher.exchange.rangemap import RangeMap
from dispatcher.frontier.core import Chore
from dispatcher.frontier.intake import drop_validators
from dispatcher.frontier.origins import Sites
from dispatcher.frontier.queues import Queues
from dispatcher.store import keys, records
from dispatcher.store.store import Store, encode


def requeue_unstored(
    store: Store, config: Config, name: str, spans: list[keys.Span] | None, stored: Callable[[str], bool], now: float
) -> Chore:
    """Queue the URLs whose WARC file was lost with its machine: in `spans`, or else in what the store owned."""
    ledger, map, suffixes = (store.get(key) or b"" for key in (keys.LEDGER, keys.MAP, keys.SUFFIXES))
    agreement = Agreement(config, name, RangeMap(pb.RangeMap.FromString(map)), Suffixes(suffixes), lambda _: None)
    totals = records.decode(ledger, records.Ledger)
    queues, sites = Queues(store, totals), Sites(agreement)
    for span in agreement.map.owned(name) if spans is None else spans:
        for rows in store.slices(*keys.bounds(keys.URL, span)):
            for key, value in rows:
                record = records.decode_url(value)
                if record.fetch and record.fetch.file and not stored(record.fetch.file):
                    drop_validators(record)
                    record.fetch.date = record.fetch.file = ""
                    queues.requeue(sites.of(url := key[17:].decode()), url, record, now)
            for table in queues.tables:
                table.flush()
            store.pending[keys.LEDGER] = encode(totals)
            store.commit(sync=False)
            yield


def renew_identity(store: Store, incarnation: str) -> None:
    """A new incarnation counts from 0, and senders hand it again what they kept for the old one."""
    ledger = records.decode(store.get(keys.LEDGER) or b"", records.Ledger)
    ledger.incarnation, ledger.clean, ledger.counts, ledger.leaks = incarnation, False, {}, {}
    store.pending[keys.LEDGER] = encode(ledger)
    store.pending[keys.REVIVED] = b"%d" % pb.RangeMap.FromString(store.get(keys.MAP) or b"").epoch
    store.commit(sync=True)
