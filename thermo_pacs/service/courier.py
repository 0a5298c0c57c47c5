"""Carries results to one destination. Each destination has its own courier, so none delays another."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from thermo_pacs.model.errors import PeerError, RefusedError, ThermoPacsError, UnreachableError
from thermo_pacs.service import isolated, logs, metrics
from thermo_pacs.service.config.destinations import FILES, Archive, Kind
from thermo_pacs.service.destinations import transport_for
from thermo_pacs.service.destinations.parcel import HoldError, Parcel
from thermo_pacs.service.pool import Pool
from thermo_pacs.service.repeating import patiently
from thermo_pacs.service.store import exams, files
from thermo_pacs.service.store.database import Store, StoreError
from thermo_pacs.service.store.outbox import Batch, Outbox, Outcome
from thermo_pacs.service.store.tables import Progress, Record

_NOTHING_THERE = Outcome(Progress.CANCELLED, "Nothing that it takes back had arrived.")
_NOT_REPLACED = Outcome(Progress.PENDING, "It waits for the new results.")
_NO_IMAGE = Outcome(Progress.HELD, "The destination refused the source, so this mask would point at a missing image.")


class Courier:
    def __init__(self, store: Store, pool: Pool, name: str, node: str) -> None:
        self._store, self._pool, self._name = store, pool, name
        self._destination = store.config.destinations[name]
        self._transport = transport_for(store.config, name, lambda source: pool.call(isolated.uncompressed, source))
        self._outbox = Outbox(store, name, node)
        self._packer = ThreadPoolExecutor(1, f"{name} packer")  # works while the destination does

    def deliver_next(self) -> bool:
        """Makes one attempt at one job's deliveries. False if none is due."""
        self._transport.tidy()
        if (batch := self._outbox.claim()) is None:
            return False
        started = time.perf_counter()
        outcomes: dict[int, Outcome] = {}
        try:
            for delivery, outcome in self._attempt(batch):
                outcomes[delivery.id] = outcome
        except Exception as error:
            failure = self._failure(batch, error)
            outcomes = dict.fromkeys((delivery.id for delivery in batch.due), failure) | outcomes
        seconds = time.perf_counter() - started
        for delivery in batch.due:
            metrics.ATTEMPTS.labels(self._name, delivery.kind, outcomes[delivery.id].status).inc()
        if sent := [delivery.kind for delivery in batch.due if outcomes[delivery.id].status == Progress.SENT]:
            metrics.STEPS.labels("deliver").observe(seconds)
            logs.info("sent", job=batch.job.id, destination=self._name, kinds=sent, seconds=round(seconds, 4))
        patiently(lambda: self._outbox.finish(batch, outcomes))
        return True

    def close(self) -> None:
        self._transport.close()

    def _attempt(self, batch: Batch) -> Iterator[tuple[Record, Outcome]]:
        no_image = any(row.kind == Kind.SOURCE and row.status == Progress.FAILED for row in batch.known)
        put_off: Outcome | None = None
        replaced = True
        parcels = self._packer.map(partial(self._prepared, batch), batch.due)
        for delivery, parcel in zip(batch.due, parcels, strict=True):
            if parcel is None:
                yield delivery, _NOTHING_THERE
            elif delivery.kind == Kind.SEG and no_image:
                yield delivery, _NO_IMAGE
            elif delivery.kind == Kind.SUPERSESSION and not replaced:
                yield delivery, _NOT_REPLACED
            elif put_off:
                yield delivery, put_off
            else:
                outcome, unreachable = self._send(batch, parcel)
                yield delivery, outcome
                replaced &= outcome.status != Progress.PENDING
                is_source = delivery.kind == Kind.SOURCE
                no_image |= is_source and outcome.status == Progress.FAILED
                if unreachable or outcome.retry_after_s or (is_source and outcome.status == Progress.PENDING):
                    put_off = replace(outcome, arrived=False)

    def _send(self, batch: Batch, parcel: Parcel) -> tuple[Outcome, bool]:
        try:
            return Outcome(Progress.SENT, arrived=True, receipt=self._transport.send(parcel)), False
        except Exception as error:
            return self._failure(batch, error), isinstance(error, UnreachableError)

    def _failure(self, batch: Batch, error: Exception) -> Outcome:
        where = {"job": batch.job.id, "destination": self._name}
        if not isinstance(error, ThermoPacsError):
            logs.fault("a delivery raised", **where)
            return Outcome(Progress.PENDING, f"An internal error occurred ({type(error).__name__}).", arrived=True)
        if not isinstance(error, PeerError):  # it could not be packed
            logs.warning("not sent", reason=logs.unquoted(str(error)), **where)
            return Outcome(Progress.PENDING if isinstance(error, StoreError) else Progress.FAILED, str(error))
        status = Progress.FAILED if isinstance(error, RefusedError) else Progress.PENDING
        status = Progress.HELD if isinstance(error, HoldError) else status
        logs.warning("not sent", status=status, reason=error.cause, **where)
        return Outcome(status, str(error), error.may_have_arrived, error.retry_after_s)

    def _prepared(self, batch: Batch, delivery: Record) -> Parcel | None:
        if parcel := self._pack(batch, delivery):
            self._transport.prepare(parcel)
        return parcel

    def _pack(self, batch: Batch, delivery: Record) -> Parcel | None:
        kind = Kind(delivery.kind)
        if kind in FILES:
            return self._parcel(batch, delivery)
        arrived = [row for row in batch.known if row.arrivals and row.kind in FILES]
        if kind == Kind.SUPERSESSION:
            arrived = [row for row in arrived if row.kind != Kind.SOURCE and row.revision < delivery.revision]
        if not isinstance(self._destination, Archive):
            return self._withdrawn(self._parcel(batch, arrived[-1])) if arrived else None
        parcels = [self._parcel(batch, row) for row in arrived]
        instances = [parcel.content for parcel in parcels if next(iter(parcel.files)).endswith(".dcm")]
        if not instances:  # a folder that takes only JSON gets an empty file as its sign
            return Parcel(kind, batch.job.digest, delivery.revision, {kind: b""}) if arrived else None
        note = self._pool.call(isolated.rejection_note, instances, kind == Kind.SUPERSESSION)
        return Parcel(kind, batch.job.digest, delivery.revision, {f"{kind}.dcm": note})

    def _withdrawn(self, parcel: Parcel) -> Parcel:
        with self._store.reading() as db:
            return replace(parcel, withdrawn=True, last_of_study=not exams.any_in_study(db, parcel.exam))

    def _parcel(self, batch: Batch, delivery: Record) -> Parcel:
        names = FILES[delivery.kind]
        with self._store.reading() as db:
            found = files.get(db, batch.job.id, delivery.revision, [*names, files.EXAM])
        contents = {name: found[name] for name in names if name in found}
        exam = found.get(files.EXAM, b"")
        return Parcel(Kind(delivery.kind), batch.job.digest, delivery.revision, contents, exam, delivery.receipt)
