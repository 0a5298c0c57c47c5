"""Connections to SQLite and PostgreSQL, set up so that a commit is on disk and a large file is cheap."""

import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from thermo_pacs.service.config.values import is_loopback

_PRAGMAS = (
    "page_size=16384",  # of a new file: results are written in half the time of the usual 4096
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",  # or a removed photo would linger in the file's free pages
    "journal_size_limit=33554432",
)
# PostgreSQL's own compression takes as long as the analysis. A server without LZ4 has no such row.
_USE_LZ4 = (
    "SELECT set_config(name, 'lz4', false) FROM pg_settings "
    "WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)
_BINARY_FORMAT = 1


def sqlite(file: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)),
        connect_args={"timeout": 20, "isolation_level": "IMMEDIATE"},
        pool_size=16,
        max_overflow=16,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: sqlite3.Connection, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def postgresql(address: str) -> sa.Engine:
    url = sa.make_url(address).set(drivername="postgresql+psycopg")
    hosts = url.normalized_query.get("host", (url.host or "/",))
    defaults = {
        "sslmode": "prefer" if all(host.startswith("/") or is_loopback(host) for host in hosts) else "verify-full",
        "connect_timeout": "5",
        "keepalives_idle": "10",
        "tcp_user_timeout": "15000",
        # The second setting frees the locks of a node that vanished within a transaction.
        "options": "-c synchronous_commit=on -c idle_in_transaction_session_timeout=30000",
    }
    engine = sa.create_engine(
        url.set(query={**defaults, **url.query}),
        pool_size=8,
        max_overflow=8,
        pool_timeout=20,
        pool_pre_ping=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        connection.execute(_USE_LZ4)
        connection.commit()

    @sa.event.listens_for(engine, "before_cursor_execute", named=True)
    def spare_files_the_hex(cursor: Any, context: Any, **_: object) -> None:
        if context.execution_options.get("binary"):
            cursor.format = _BINARY_FORMAT

    return engine
