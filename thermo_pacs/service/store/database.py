"""The database: its format, its transactions, and the way into the DBOS queue."""

import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.model.exam import Exam
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.routes import Route
from thermo_pacs.service.store import engines
from thermo_pacs.service.store.tables import FORMAT_VERSION

if TYPE_CHECKING:
    from dbos import DBOSClient

# Queued jobs name these, so they belong to the stored format.
APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW = "thermo-pacs", "1", "analysis", "analyse"
SQLITE_FILE = "thermo-pacs.db"
# Kept free on the disk, so that what was acknowledged can still be finished.
RESERVE_BYTES, RESERVE_SHARE = 200 * 2**20, 0.1


class StoreError(ThermoPacsError):
    """The database cannot be reached or written. The message holds no data."""


class Store:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.file = None if config.database_url else config.data_dir / SQLITE_FILE
        try:
            url = config.database_url and config.database_url.get_secret_value()
            self.engine = engines.postgresql(url) if url else engines.sqlite(config.data_dir / SQLITE_FILE)
        except (sa.exc.ArgumentError, ValueError):
            raise StoreError("database_url is not of the form postgresql://user@host:port/name.") from None
        # Threads that queue here get their turn at once; SQLite's own wait is a sleep.
        self._one_writer: AbstractContextManager[object] = threading.Lock() if self.file else nullcontext()
        self._inode: int | None = None
        # A running service hooks in here, so that it need not wait for its next poll.
        self.wake_workers: Callable[[], None] = lambda: None
        self.wake_couriers: Callable[[], None] = lambda: None
        self.foresee: Callable[[bytes, Exam, Route], bool] = lambda *_: False
        self.start_job: Callable[[int], None] = lambda job_id: None

    @classmethod
    def existing(cls, config: Config) -> "Store":
        """For commands that work beside the service, and that never create or upgrade the database."""
        store = cls(config)
        version = store.version()
        if version is None:
            raise StoreError("There are no jobs yet: `thermo-pacs serve` has not run with this database.")
        if version != FORMAT_VERSION:
            raise StoreError(f"The database has format {version}, not {FORMAT_VERSION}: start `thermo-pacs serve`.")
        store._remember_file()
        return store

    def version(self) -> str | None:
        if self.file and not self.file.exists():
            return None
        with self.reading() as db:
            if not sa.inspect(db).has_table("alembic_version"):
                return None
            return db.scalar(sa.select(sa.column("version_num", sa.Text)).select_from(sa.table("alembic_version")))

    def upgrade(self) -> None:
        """Creates the database, or brings it to the current format."""
        version = self.version()
        if version and int(version) > int(FORMAT_VERSION):
            raise StoreError(f"The database has format {version}, from a later thermo-pacs; this one reads up to "
                             f"{FORMAT_VERSION}.")  # fmt: skip
        if version != FORMAT_VERSION:
            self._migrate()
        self._remember_file()
        for path in self.file.parent.glob(f"{SQLITE_FILE}*") if self.file else ():
            path.chmod(0o600)  # a restored copy may come with other rights

    def _remember_file(self) -> None:
        self._inode = self.file.stat().st_ino if self.file else None

    def _migrate(self) -> None:
        from alembic import command, config

        with self.writing() as db:
            lock(db, "migration")
            settings = config.Config(attributes={"connection": db})
            settings.set_main_option("script_location", "thermo_pacs.service.store:migrations")
            command.upgrade(settings, "head")

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as db:
                yield db
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise  # trying again would not help
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", None) or "all connections are busy").splitlines()[0]
            raise StoreError(f"The database failed: {cause}") from None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._one_writer, self.reading() as db, db.begin():
            if self.file:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def checkpoint(self) -> None:
        """SQLite would do this within whichever commit fills its log, while a study waits."""
        with self.reading() as db:
            db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def check_room(self) -> None:
        """Raises unless it is safe to take in more. SQLite would go on writing to a file that was deleted."""
        if not self.file:
            return
        try:
            lost = self.file.stat().st_ino != self._inode or not Path(f"{self.file}-wal").exists()
            disk = shutil.disk_usage(self.file)
        except OSError:
            lost = True
        if lost:
            raise StoreError("The database file was removed or replaced.")
        if disk.free < min(RESERVE_BYTES, RESERVE_SHARE * disk.total):
            raise StoreError("The disk is full.")

    def enqueue(self, db: sa.Connection, job_id: int, ticket: int) -> None:
        self._queue.enqueue_in_transaction(
            db,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": f"job-{job_id}-{ticket}",
                "app_version": APPLICATION_VERSION,
            },
            job_id,
            ticket,
        )

    @cached_property
    def _queue(self) -> "DBOSClient":
        from dbos import DBOSClient, DBOSPortableJSONSerializer

        return DBOSClient(
            system_database_engine=self.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def backup(self, target: Path) -> None:
        if not self.file:
            raise StoreError("Back up PostgreSQL with pg_dump.")
        target.touch(mode=0o600, exist_ok=False)
        with self.reading() as db:
            db.exec_driver_sql("VACUUM INTO ?", (str(target),))
        with closing(sqlite3.connect(target)) as copy:
            if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise StoreError(f"The copy in {target} is damaged.")


def lock(db: sa.Connection, name: str) -> None:
    """Holds `name` against other nodes until the transaction ends. SQLite has one writer anyway."""
    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(storable(name), 0))))


def storable(text: str, limit: int = 500) -> str:
    """Text from outside, made fit for a column and its index: PostgreSQL takes no NUL."""
    return text[:limit].replace("\0", "").encode(errors="replace").decode()
