#!/bin/sh
# The medthermal-dicom writer, with the pydicom 2 that it needs. The tests lend it NumPy, SciPy and OpenCV.
set -eu
folder="$(cd "$(dirname "$0")/../.." && pwd)/.peers/medthermal"
version=1.0.4

if [ ! -e "$folder/$version" ]; then
    python3 -m venv "$folder/venv"
    "$folder/venv/bin/pip" install --quiet --no-deps --upgrade --target "$folder/lib" \
        "medthermal-dicom==$version" pydicom==2.4.4
    touch "$folder/$version"
fi
