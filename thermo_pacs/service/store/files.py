"""A job's source, and each revision of its results."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from thermo_pacs.service.store.tables import files

SOURCE, EXAM = "source.dcm", "exam.json"


def _revision(name: str, revision: int) -> int:
    return 0 if name == SOURCE else revision


def put(db: sa.Connection, job_id: int, revision: int, contents: Mapping[str, bytes]) -> None:
    rows = [
        {"job_id": job_id, "revision": _revision(name, revision), "name": name, "content": content}
        for name, content in contents.items()
    ]
    db.execute(files.insert(), rows)


def replace(db: sa.Connection, job_id: int, revision: int, name: str, content: bytes | None) -> None:
    db.execute(files.delete().filter_by(job_id=job_id, revision=_revision(name, revision), name=name))
    if content is not None:
        put(db, job_id, revision, {name: content})


def get(db: sa.Connection, job_id: int, revision: int, names: Iterable[str]) -> dict[str, bytes]:
    """Those of the named files that exist."""
    rows = db.execute(
        _NAMED, {"job_id": job_id, "revision": revision, "names": list(names)}, execution_options={"binary": True}
    )
    return {row.name: row.content for row in rows}


def source(db: sa.Connection, job_id: int) -> bytes:
    return get(db, job_id, 0, [SOURCE])[SOURCE]


_NAMED = sa.select(files.c.name, files.c.content).where(
    files.c.job_id == sa.bindparam("job_id"),
    files.c.name.in_(sa.bindparam("names", expanding=True)),
    files.c.revision == sa.case((files.c.name == SOURCE, 0), else_=sa.bindparam("revision")),
)
