#!/bin/sh
# An OpenID provider, the axe accessibility checker, and a browser.
set -eu
peers="$(cd "$(dirname "$0")/../.." && pwd)/.peers"
packages="oidc-provider@9.13.3 axe-core@4.14.1"

command -v chromium >/dev/null || apt-get install --yes --no-install-recommends chromium

if [ "$(cat "$peers/console/installed" 2>/dev/null)" != "$packages" ]; then
    mkdir -p "$peers/console"
    # shellcheck disable=SC2086
    npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$peers/console" $packages
    echo "$packages" >"$peers/console/installed"
fi
