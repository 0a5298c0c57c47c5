"""Lists and finds exams. A page is one short stretch of an index, so it costs the same however many are stored."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from thermo_pacs.model.exam import Exam, Patient
from thermo_pacs.service.spelling import plain
from thermo_pacs.service.store import jobs
from thermo_pacs.service.store.tables import Record, catalogue

# Each exam has the term `_ALL`, one for its patient ID, one for its accession number, and some for the name.
_ALL, _NUMBER, _LAST = "", "#", "\U0010ffff"
_MAX_LENGTH, _MAX_WORDS = 64, 8
_ORDER = (catalogue.c.term, catalogue.c.age, catalogue.c.job_id)
_TWIN = catalogue.alias("twin")


@dataclass(frozen=True)
class Page:
    job_ids: list[int]
    has_previous: bool
    has_next: bool


def spellings(patient: Patient) -> Iterator[str]:
    """The name from each of its words on, so that "Silva, Ana" and "Ana da Silva" both find "da Silva^Ana"."""
    for script in (patient.full_name or f"{patient.family_name}^{patient.given_name}").split("=")[:3]:
        words = list(filter(None, map(plain, re.split(r"[\s-]", " ".join(script.split("^")[:2])))))[:_MAX_WORDS]
        yield from ("".join(words[start:] + words[:start]) for start in range(len(words)))


def add(db: sa.Connection, job_id: int, exam: Exam, flagged: bool) -> None:
    moment = exam.taken.timestamp() if exam.taken else jobs.get(db, job_id).received
    db.execute(catalogue.insert(), entries(job_id, exam, flagged, moment))


def entries(job_id: int, exam: Exam, flagged: bool, moment: float) -> list[dict[str, object]]:
    numbers = (_NUMBER + plain(number) for number in (exam.patient.id, exam.accession_number) if plain(number))
    terms = {term[:_MAX_LENGTH] for term in (_ALL, *numbers, *spellings(exam.patient))}
    return [{"job_id": job_id, "term": term, "flagged": flagged, "age": -moment} for term in terms]


def page(db: sa.Connection, text: str, flagged_first: bool, size: int, edge: int = 0, backwards: bool = False) -> Page:
    """The exams after the one whose job is `edge`, or before it. Matches come by name, and then newest first."""
    if (terms := _terms_for(db, text)) is None:
        return Page([], False, False)
    edges = catalogue.select().where(catalogue.c.job_id == edge, _within(catalogue, *terms))
    start = db.execute(edges.order_by(catalogue.c.term)).first()  # none if that exam has since been withdrawn
    backwards = backwards and start is not None
    rows: list[Record] = []
    for flagged in (True, False):
        if start is None or not flagged_first or flagged == start.flagged:
            rows += _stretch(db, flagged, terms, size + 1, start, backwards)
        elif flagged == backwards:
            rows += _stretch(db, flagged, terms, size + 1, None, backwards)
    rows.sort(key=lambda row: (flagged_first and not row.flagged, row.term, row.age, row.job_id), reverse=backwards)
    job_ids, more = [row.job_id for row in rows[:size]], len(rows) > size
    return Page(job_ids[::-1], more, True) if backwards else Page(job_ids, start is not None, more)


def _within(table: sa.FromClause, first: str, last: str) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.term >= first, table.c.term <= last)


def _terms_for(db: sa.Connection, text: str) -> tuple[str, str] | None:
    """The first and last term of a whole ID or accession number, or else of a name's start, or else of a number's."""
    if not text.strip():
        return _ALL, _ALL
    name, number = plain(text)[:_MAX_LENGTH], (_NUMBER + plain(text))[:_MAX_LENGTH]
    ranges = ((number, number), (name, name + _LAST), (number, number + _LAST)) if name else ()
    return next((terms for terms in ranges if any(_stretch(db, flagged, terms, 1) for flagged in (False, True))), None)


def _stretch(
    db: sa.Connection,
    flagged: bool,
    terms: tuple[str, str],
    size: int,
    start: Record | None = None,
    backwards: bool = False,
) -> list[Record]:
    first, last = terms
    # One bound at each end: given two, a database may enter the index at the wrong one.
    lower, upper = catalogue.c.term >= first, catalogue.c.term <= last
    if start is not None:
        place = sa.tuple_(*(sa.literal(getattr(start, column.name), column.type) for column in _ORDER))
        lower, upper = (lower, sa.tuple_(*_ORDER) < place) if backwards else (sa.tuple_(*_ORDER) > place, upper)
    # An exam that matches by two words of its name is listed under the first.
    twin = sa.select(sa.func.min(_TWIN.c.term)).where(_TWIN.c.job_id == catalogue.c.job_id, _within(_TWIN, *terms))
    query = catalogue.select().where(catalogue.c.flagged == flagged, lower, upper)
    query = query if first == last else query.where(catalogue.c.term == twin.scalar_subquery())
    return list(db.execute(query.order_by(*(column.desc() if backwards else column for column in _ORDER)).limit(size)))
