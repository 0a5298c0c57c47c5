"""Who is logged in. The database holds only a hash of each browser's token, and any node can check it."""

import hmac
import secrets
import time

import sqlalchemy as sa

from thermo_pacs.service.console.accounts import Role, User, digest
from thermo_pacs.service.store import audit
from thermo_pacs.service.store.database import Store, storable
from thermo_pacs.service.store.tables import sessions

LONGEST_S = 12 * 3600
_TOUCH_S = 10


def new_token() -> str:
    return secrets.token_urlsafe(32)


def derived(token: str, purpose: str) -> str:
    """A value that only the token's holder can know, and that does not give the token away."""
    return hmac.new(token.encode(errors="replace"), purpose.encode(), "sha256").hexdigest()


def proves(given: str, token: str, purpose: str) -> bool:
    return bool(token) and hmac.compare_digest(given.encode(errors="replace"), derived(token, purpose).encode())


def start(store: Store, user: User, actor: str, replaces: str) -> str:
    token, now = new_token(), time.time()
    row = {"token_hash": digest(token), "name": storable(user.name), "role": user.role, "started": now, "seen": now}
    with store.writing() as db:
        db.execute(sessions.delete().filter_by(token_hash=digest(replaces)))
        db.execute(sessions.insert(), row)
        audit.record(db, actor, "logged in", detail=user.role)
    return token


def user_of(store: Store, token: str, idle_s: float) -> User | None:
    with store.reading() as db:
        row = db.execute(sessions.select().filter_by(token_hash=digest(token)).where(~_expired(idle_s))).first()
    if row and row.seen < time.time() - _TOUCH_S:
        with store.writing() as db:
            db.execute(sessions.update().filter_by(token_hash=row.token_hash).values(seen=time.time()))
    return User(row.name, Role(row.role)) if row else None


def end(store: Store, token: str, actor: str) -> None:
    with store.writing() as db:
        db.execute(sessions.delete().filter_by(token_hash=digest(token)))
        audit.record(db, actor, "logged out")


def forget_expired(db: sa.Connection, idle_s: float) -> None:
    db.execute(sessions.delete().where(_expired(idle_s)))


def _expired(idle_s: float) -> sa.ColumnElement[bool]:
    return sa.or_(sessions.c.seen < time.time() - idle_s, sessions.c.started < time.time() - LONGEST_S)
