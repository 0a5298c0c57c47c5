"""Local accounts, and the limits on guessing their passwords. The counts are in the database, so nodes share them."""

import hashlib
import re
import threading
import time
from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.service.store import audit
from thermo_pacs.service.store.database import Store, lock, storable
from thermo_pacs.service.store.tables import accounts, guesses, sessions

MIN_PASSWORD, MAX_PASSWORD = 12, 256
GUESSES_PER_NAME, GUESSES_PER_ADDRESS, GUESS_WINDOW_S = 5, 100, 15 * 60
# Without a space, so that no account can pass for a user of the OpenID provider, or for the command line.
_NAME = re.compile(r"[\w.@-]{1,64}")
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_HASHING = threading.Semaphore(2)


class AccountError(ThermoPacsError):
    """A change to an account that cannot be made."""


class LockedError(ThermoPacsError):
    """Too many wrong passwords."""


class Role(StrEnum):
    CLINICIAN = "clinician"
    ADMIN = "admin"  # may do all that a clinician may


@dataclass(frozen=True)
class User:
    name: str
    role: Role

    @property
    def is_local(self) -> bool:
        return bool(_NAME.fullmatch(self.name))


def listed(store: Store) -> list[User]:
    with store.reading() as db:
        return [User(row.name, Role(row.role)) for row in db.execute(accounts.select().order_by(accounts.c.name))]


def add(store: Store, name: str, role: Role, password: str, actor: str) -> None:
    name = _folded(name)
    if not _NAME.fullmatch(name) or name == audit.SERVICE:
        raise AccountError(f"A name has 1 to 64 letters, digits and . _ - @, and is not '{audit.SERVICE}'.")
    password_hash = _hashed(password, name)
    with store.writing() as db:
        lock(db, "logins")
        if db.execute(accounts.select().filter_by(name=name)).first():
            raise AccountError(f"The account {name} exists already.")
        db.execute(accounts.insert().values(name=name, role=role, password_hash=password_hash))
        audit.record(db, actor, "account added", detail=f"{name}, {role}")


def set_password(store: Store, name: str, password: str, actor: str) -> None:
    _change(store, name, accounts.update().values(password_hash=_hashed(password, name)), actor, "password set")


def set_role(store: Store, name: str, role: Role, actor: str) -> None:
    _change(store, name, accounts.update().values(role=role), actor, f"made {role}")


def remove(store: Store, name: str, actor: str) -> None:
    _change(store, name, accounts.delete(), actor, "account removed")


def _change(store: Store, name: str, change: sa.Update | sa.Delete, actor: str, action: str) -> None:
    """Also ends the account's logins, and forgets the wrong guesses at it."""
    name = _folded(name)
    with store.writing() as db:
        lock(db, "logins")
        if not db.execute(change.where(accounts.c.name == name)).rowcount:
            raise AccountError(f"There is no account {name}.")
        db.execute(sessions.delete().filter_by(name=name))
        db.execute(guesses.delete().filter_by(name_hash=digest(name)))
        audit.record(db, actor, action, detail=name)


def verified(store: Store, name: str, password: str, address: str) -> User | None:
    """A name without an account takes as long, and is limited in the same way."""
    name = _folded(name)
    with store.writing() as db:
        _count_guess(db, digest(name), address)  # before the check, or guesses made at once would all pass
        account = db.execute(accounts.select().filter_by(name=name)).first()
    with _HASHING:
        right = _matches(account.password_hash if account else None, password)
    with store.writing() as db:
        if account and right:
            db.execute(guesses.delete().filter_by(name_hash=digest(name)))
            return User(name, Role(account.role))
        # What was typed as a name may be a password.
        audit.record(db, f"{name if account else 'an unknown name'} at {address}", "login failed")
    return None


def forget_old_guesses(db: sa.Connection) -> None:
    db.execute(guesses.delete().where(guesses.c.time < time.time() - GUESS_WINDOW_S))


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _count_guess(db: sa.Connection, name_hash: str, address: str) -> None:
    lock(db, "logins")
    recent = sa.select(sa.func.count()).where(guesses.c.time >= time.time() - GUESS_WINDOW_S)
    for whose, limit in (
        (guesses.c.name_hash == name_hash, GUESSES_PER_NAME),
        (guesses.c.address == address, GUESSES_PER_ADDRESS),
    ):
        if db.execute(recent.where(whose)).scalar_one() >= limit:
            raise LockedError(f"Too many wrong passwords. Try again in {GUESS_WINDOW_S // 60} minutes.")
    db.execute(guesses.insert().values(name_hash=name_hash, address=address, time=time.time()))


def _folded(name: str) -> str:
    return storable(name.strip().casefold())


def _hashed(password: str, name: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise AccountError(f"A password has {MIN_PASSWORD} to {MAX_PASSWORD} characters.")
    if len(set(password.casefold().replace(_folded(name), ""))) < 5:
        raise AccountError("This password is too easy to guess: it is little more than the name, or a few characters.")
    return _HASHER.hash(password)


def _matches(password_hash: str | None, password: str) -> bool:
    if password_hash is None:
        _HASHER.hash(password)
        return False
    try:
        return _HASHER.verify(password_hash, password)
    except VerificationError:
        return False
