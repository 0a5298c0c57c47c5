#!/bin/sh
# Medplum's R4 server and validator, and Google's R4 validator, whose old protobuf needs an environment of its own.
set -eu
peers="$(cd "$(dirname "$0")/../.." && pwd)/.peers"
medplum=4.5.2

if [ ! -e "$peers/medplum/$medplum" ]; then
    npm install --prefix "$peers/medplum" --no-audit --no-fund --ignore-scripts --save-exact \
        "@medplum/core@$medplum" "@medplum/definitions@$medplum" "@medplum/fhir-router@$medplum"
    touch "$peers/medplum/$medplum"
fi

google=0.11.0
if [ ! -e "$peers/google-fhir/$google" ]; then
    python3 -m venv "$peers/google-fhir"
    "$peers/google-fhir/bin/pip" install --quiet "google-fhir-r4==$google" "google-fhir-core==$google"
    touch "$peers/google-fhir/$google"
fi
