#!/bin/sh
# MONAI Deploy App SDK in a venv of its own (1.8 GB), for the speed table alone.
# PyPI's torch for Linux brings CUDA. To compare with the smaller CPU build, let pip find that one:
#   PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu sh benchmarks/speed/install-monai-deploy.sh
set -eu
here="$(cd "$(dirname "$0")" && pwd)"
venv="$here/../../.peers/monai-deploy"

python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --requirement "$here/monai-deploy.lock"
