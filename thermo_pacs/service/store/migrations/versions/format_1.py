"""The first stored format."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", ID, primary_key=True),
        sa.Column("instance_uid", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("study_uid", sa.Text, nullable=False),
        sa.Column("calling_ae", sa.Text, nullable=False),
        sa.Column("called_ae", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("received", sa.Double, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
        sa.Column("route", sa.Text),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("revision", sa.Integer),
        sa.Column("ticket", sa.Integer, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("purged", sa.Boolean, nullable=False),
        sa.Index("jobs_by_instance", "instance_uid", "digest", unique=True),
        sa.Index("jobs_by_status", "status", "id"),
        sa.Index("jobs_by_study", "study_uid"),
        sa.Index("jobs_to_purge", "purged", "status", "updated"),
    )
    op.create_table(
        "files",
        sa.Column("job_id", ID, sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("revision", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "exams",
        sa.Column("job_id", ID, sa.ForeignKey("jobs.id"), primary_key=True, autoincrement=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("patient_id", sa.Text, nullable=False),
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("taken", sa.Double),
        sa.Column("flag", sa.Boolean),
        sa.Column("exam", sa.Text, nullable=False),
        sa.Column("findings", sa.Text, nullable=False),
        sa.Index("exams_by_patient", "patient_id", "issuer", "taken"),
    )
    op.create_table(
        "catalogue",
        sa.Column("job_id", ID, sa.ForeignKey("exams.job_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("term", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("flagged", sa.Boolean, nullable=False),
        sa.Column("age", sa.Double, nullable=False),
        sa.Index("catalogue_in_order", "flagged", "term", "age", "job_id"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", ID, primary_key=True),
        sa.Column("job_id", ID, sa.ForeignKey("jobs.id"), nullable=False),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("arrivals", sa.Integer, nullable=False),
        sa.Column("due", sa.Double, nullable=False),
        sa.Column("receipt", sa.Text),
        sa.Column("updated", sa.Double, nullable=False),
        sa.Index("deliveries_by_job", "job_id"),
        sa.Index("deliveries_due", "status", "destination", "due", "id"),
    )
    op.create_table(
        "destinations",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("node", sa.Text),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("retry_at", sa.Double, nullable=False),
        sa.Column("quiet_until", sa.Double, nullable=False),
        sa.Column("last_sent", sa.Double),
        sa.Column("last_error", sa.Text),
    )
    op.create_table(
        "nodes", sa.Column("name", sa.Text, primary_key=True), sa.Column("heartbeat", sa.Double, nullable=False)
    )
    op.create_table("rejections", sa.Column("instance_uid", sa.Text, primary_key=True))
    op.create_table(
        "audit",
        sa.Column("id", ID, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("job_id", ID),
        sa.Column("patient_id", sa.Text),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Index("audit_by_job", "job_id", "id"),
        sa.Index("audit_by_patient", "patient_id", "id"),
    )
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("token_hash", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("started", sa.Double, nullable=False),
        sa.Column("seen", sa.Double, nullable=False),
    )
    op.create_table(
        "guesses",
        sa.Column("id", ID, primary_key=True),
        sa.Column("name_hash", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Index("guesses_by_address", "address"),
        sa.Index("guesses_by_name", "name_hash"),
    )
    op.create_table(
        "drafts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
        sa.Column("draft", sa.Text, nullable=False),
        sa.Column("source", sa.LargeBinary),
        sa.Column("picture", sa.LargeBinary),
    )
    op.create_table(
        "uploads",
        sa.Column("pixels_hash", sa.Text, primary_key=True),
        sa.Column("instance_uid", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
    )
