#!/bin/sh
# The OHIF viewer as its makers build it, and a browser to show it in.
set -eu
peers="$(cd "$(dirname "$0")/../.." && pwd)/.peers"
version=3.13.2

command -v chromium >/dev/null || apt-get install --yes --no-install-recommends chromium

if [ ! -e "$peers/ohif/$version" ]; then
    mkdir -p "$peers/ohif"
    cd "$peers/ohif"
    # The package holds the built viewer, so none of its dependencies is needed.
    archive=$(npm pack --silent "@ohif/app@$version")
    tar --extract --file "$archive" --strip-components 1 --exclude '*.map' package/dist
    rm "$archive"
    touch "$version"
fi
