#!/bin/sh
# PostgreSQL, systemd's unit checker, and Docker Compose, which checks a compose file without an engine.
set -eu
folder="$(cd "$(dirname "$0")/../.." && pwd)/.peers/compose"

ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || apt-get install --yes --no-install-recommends postgresql
command -v systemd-analyze >/dev/null || apt-get install --yes --no-install-recommends systemd

if [ -x "$folder/bin/docker-compose" ]; then
    exit 0
elif command -v micromamba >/dev/null; then
    micromamba create --yes --prefix "$folder" --channel conda-forge docker-compose=5.5.1
else
    apt-get install --yes --no-install-recommends docker-compose
    mkdir -p "$folder/bin"
    ln -s /usr/bin/docker-compose "$folder/bin/"
fi
