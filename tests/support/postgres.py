"""A real, throw-away PostgreSQL on loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import free_port


def tool(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else pytest.skip("Debian's postgresql is not installed")


class Postgres:
    def __init__(self):
        self.port = free_port()
        # PostgreSQL will not run as root, and its own user cannot enter pytest's folders.
        self._user = "postgres" if os.geteuid() == 0 else None

    def url(self, database="postgres"):
        return f"postgresql://thermo@127.0.0.1:{self.port}/{database}"

    @property
    def pid(self):
        return int((self.folder / "data/postmaster.pid").read_text().split()[0])

    def run(self, name, *arguments):
        return subprocess.run([tool(name), *arguments], user=self._user, cwd="/", check=True, capture_output=True)

    def __enter__(self):
        tool("initdb")
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self.run("initdb", "--username=thermo", "--auth=trust", "--encoding=UTF8", "--no-sync", self.folder / "data")
        return self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self.run("pg_ctl", "start", "--wait", "-D", self.folder / "data", "-l", self.folder / "log", "-o", options)
        return self

    def stop(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.run("pg_ctl", "stop", "--wait", "--mode=immediate", "-D", self.folder / "data")

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def create(self, database):
        self.run("psql", self.url(), "-c", f"CREATE DATABASE {database}")
        return self.url(database)
