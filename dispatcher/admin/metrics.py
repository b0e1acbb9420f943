"""Prometheus metrics, made at each scrape from the same answers that GetStatus and GetLocality give."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator

import trio
from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawler.base.errors import UserError, explain
from crawler.wire import admin_pb2 as pb

Figures = Callable[[], Awaitable[list[tuple[pb.DispatcherStatus, pb.Locality]]]]
_GAUGES = {
    "share": "Share of the hash space owned",
    "pools": "Live spider pools",
    "leases": "Hosts leased",
    "queued": "URLs queued",
    "failed": "URLs failed or set aside",
    "outbox": "Links that wait for their owner",
    "kept": "Batches kept until a checkpoint covers them",
}
_COUNTERS = {"pages": "Responses archived", "bytes": "Bytes of the bodies archived"}
_LINKS = {
    "links": "Links found",
    "in_range": "Links that stayed with their finder",
    "forwarded": "Links forwarded",
    "forwarded_bytes": "Bytes of the links forwarded",
}


class _Collector(Collector):
    def __init__(self, figures: Figures) -> None:
        self._figures, self._token = figures, trio.lowlevel.current_trio_token()

    def collect(self) -> Iterator[Metric]:
        rows = trio.from_thread.run(self._figures, trio_token=self._token)
        up = GaugeMetricFamily("orbweave_up", "Whether the dispatcher answers", labels=["dispatcher"])
        paused = GaugeMetricFamily("orbweave_paused", "Whether it has stopped fetching", labels=["dispatcher"])
        urls = GaugeMetricFamily("orbweave_urls", "URLs in the store", labels=["dispatcher", "standing"])
        checkpoint = GaugeMetricFamily(
            "orbweave_last_checkpoint_timestamp_seconds", "When the last checkpoint was taken", labels=["dispatcher"]
        )
        for status, _ in rows:
            up.add_metric([status.name], status.state != "unreachable")
            paused.add_metric([status.name], status.state.startswith("paused"))
            for standing, number in status.urls.items():
                urls.add_metric([status.name, standing], number)
            if status.HasField("last_checkpoint"):
                checkpoint.add_metric([status.name], status.last_checkpoint.seconds)
        yield from (up, paused, urls, checkpoint)
        for names, kind, column in (
            (_GAUGES, GaugeMetricFamily, 0),
            (_COUNTERS, CounterMetricFamily, 0),
            (_LINKS, CounterMetricFamily, 1),
        ):
            for name, help in names.items():
                family = kind(f"orbweave_{name}", help, labels=["dispatcher"])
                for row in rows:
                    if row[0].state != "unreachable":
                        family.add_metric([row[0].name], getattr(row[column], name))
                yield family


@contextlib.contextmanager
def serve_metrics(address: str, figures: Figures) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_Collector(figures))
    ProcessCollector(registry=registry)
    host, _, port = address.rpartition(":")
    try:
        server, _ = start_http_server(int(port), host.strip("[]"), registry)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot serve metrics on {address}: {explain(error) or error}") from None
    try:
        yield
    finally:
        server.shutdown()
