"""The tables of the current stored format. Times are seconds since 1970. A change here needs a migration."""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    Table,
    Text,
)

FORMAT_VERSION = "1"

metadata = MetaData()
Record = Row[*tuple[Any, ...]]
_Id = BigInteger().with_variant(Integer, "sqlite")


class Stage(StrEnum):
    """How far a job's analysis is."""

    QUEUED = "queued"
    ANALYSED = "analysed"
    REFUSED = "refused"
    SKIPPED = "skipped"
    HELD = "held"
    FAILED = "failed"
    WITHDRAWN = "withdrawn"


class Status(StrEnum):
    """A job as a whole: its stage and its deliveries."""

    QUEUED = "queued"
    SENDING = "sending"
    DONE = "done"
    SKIPPED = "skipped"
    HELD = "held"
    FAILED = "failed"
    WITHDRAWN = "withdrawn"


class Progress(StrEnum):
    """How far a delivery is."""

    PENDING = "pending"
    SENT = "sent"
    PRESENT = "present"  # the source came from this destination
    HELD = "held"
    FAILED = "failed"
    CANCELLED = "cancelled"


jobs = Table(
    "jobs",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("instance_uid", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("study_uid", Text, nullable=False),
    Column("calling_ae", Text, nullable=False),
    Column("called_ae", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("received", Double, nullable=False),
    Column("updated", Double, nullable=False),
    Column("route", Text),
    Column("stage", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("revision", Integer),  # of the latest results
    Column("ticket", Integer, nullable=False, default=0),  # only the latest queued run may record its results
    Column("crashes", Integer, nullable=False, default=0),
    Column("purged", Boolean, nullable=False, default=False),
    Index("jobs_by_instance", "instance_uid", "digest", unique=True),
    Index("jobs_by_study", "study_uid"),
    Index("jobs_by_status", "status", "id"),
    Index("jobs_to_purge", "purged", "status", "updated"),
)

files = Table(
    "files",
    metadata,
    Column("job_id", _Id, ForeignKey("jobs.id"), primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# The latest revision of each analysed or refused thermogram that was not withdrawn.
exams = Table(
    "exams",
    metadata,
    Column("job_id", _Id, ForeignKey("jobs.id"), primary_key=True, autoincrement=False),
    Column("revision", Integer, nullable=False),
    Column("patient_id", Text, nullable=False),
    Column("issuer", Text, nullable=False),
    Column("taken", Double),
    Column("flag", Boolean),
    Column("exam", Text, nullable=False),  # model.exam.Exam as JSON
    Column("findings", Text, nullable=False),  # model.findings.Findings as JSON
    Index("exams_by_patient", "patient_id", "issuer", "taken"),
)

# What each exam is found by, in the order of the console's list: see `catalogue`.
catalogue = Table(
    "catalogue",
    metadata,
    Column("job_id", _Id, ForeignKey("exams.job_id", ondelete="CASCADE"), primary_key=True),
    Column("term", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("flagged", Boolean, nullable=False),
    Column("age", Double, nullable=False),  # minus the time of capture, or else of receipt
    Index("catalogue_in_order", "flagged", "term", "age", "job_id"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("job_id", _Id, ForeignKey("jobs.id"), nullable=False),
    Column("destination", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("attempts", Integer, nullable=False, default=0),
    Column("arrivals", Integer, nullable=False, default=0),  # attempts that may have reached the destination
    Column("due", Double, nullable=False, default=0),  # 0 until an attempt fails
    Column("receipt", Text),  # the FHIR patient that it was filed under
    Column("updated", Double, nullable=False),
    Index("deliveries_by_job", "job_id"),
    Index("deliveries_due", "status", "destination", "due", "id"),
)

destinations = Table(
    "destinations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("node", Text),  # the one node that is sending to it now
    Column("failures", Integer, nullable=False, default=0),  # since it last answered
    Column("retry_at", Double, nullable=False, default=0),  # no second attempts before this
    Column("quiet_until", Double, nullable=False, default=0),  # no attempts at all: it asked for a pause
    Column("last_sent", Double),
    Column("last_error", Text),
)

nodes = Table(
    "nodes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("heartbeat", Double, nullable=False),
)

# Instances that a rejection note named, since the note may overtake its image.
rejections = Table("rejections", metadata, Column("instance_uid", Text, primary_key=True))

audit = Table(
    "audit",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("time", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("job_id", _Id),
    Column("patient_id", Text),
    Column("detail", Text, nullable=False),
    Index("audit_by_job", "job_id", "id"),
    Index("audit_by_patient", "patient_id", "id"),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("seen", Double, nullable=False),
)

# Recent logins that failed, or are being checked.
guesses = Table(
    "guesses",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("name_hash", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("time", Double, nullable=False),
    Index("guesses_by_name", "name_hash"),
    Index("guesses_by_address", "address"),
)

# A picture on its way in through the console, which is in no record yet.
drafts = Table(
    "drafts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("updated", Double, nullable=False),
    Column("draft", Text, nullable=False),  # console.drafts.Draft as JSON
    Column("source", LargeBinary),
    Column("picture", LargeBinary),
)

# The pictures that were filed through the console, so that none is filed twice.
uploads = Table(
    "uploads",
    metadata,
    Column("pixels_hash", Text, primary_key=True),
    Column("instance_uid", Text, nullable=False),
    Column("time", Double, nullable=False),
)
