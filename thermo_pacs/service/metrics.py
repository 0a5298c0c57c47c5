"""Prometheus metrics. Labels come from our own words and the config, never from an image."""

from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from thermo_pacs.service.store import reports
from thermo_pacs.service.store.database import Store, StoreError
from thermo_pacs.service.store.jobs import UNSENT

RECEIVED = Counter("thermo_pacs_received", "Instances offered to this node.", ["outcome"])
REJECTED = Counter("thermo_pacs_rejected_connections", "DICOM connections that were turned away.", ["cause"])
ANALYSES = Counter("thermo_pacs_analyses", "Analyses on this node.", ["outcome"])
ATTEMPTS = Counter("thermo_pacs_delivery_attempts", "Attempts from this node.", ["destination", "kind", "outcome"])
STEPS = Histogram("thermo_pacs_step_seconds", "How long each step took.", ["step"])


class _Backlog(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        answered = False
        with suppress(StoreError):
            yield from self._gauges()
            answered = True
        yield GaugeMetricFamily("thermo_pacs_database_up", "Whether the database answers.", answered)

    def _gauges(self) -> Iterator[Metric]:
        jobs = GaugeMetricFamily("thermo_pacs_jobs", "Open jobs of all nodes.", labels=["status"])
        unsent = GaugeMetricFamily("thermo_pacs_deliveries", "Unsent deliveries.", labels=["destination", "status"])
        up = GaugeMetricFamily("thermo_pacs_destination_up", "Whether its last attempt worked.", labels=["destination"])
        for status, count in reports.open_jobs(self._store).items():
            jobs.add_metric([status], count)
        for health in reports.destination_health(self._store):
            up.add_metric([health["name"]], health["up"])
            for status in UNSENT:
                unsent.add_metric([health["name"], status], health[status])
        yield from (jobs, unsent, up)


def exposition(store: Store) -> bytes:
    return generate_latest() + generate_latest(_Backlog(store))
