#!/bin/sh
# One radar and one scan over REST, against `cogradar serve`: sh curl.sh [URL]
set -eu
radar="${1:-http://127.0.0.1:8000}/v1/radars/example"
send() { curl -sS --fail-with-body --noproxy '*' -H 'Content-Type: application/json' "$@"; echo; }

send -X PUT "$radar" \
    -d '{"array": {"kind": "ula", "elements": 4}, "subarray_size": 2, "task": {"kind": "doa"}}'

# Two snapshots from azimuth 60°, where the phase turns by 90° from one element to the next.
send "$radar/scans" \
    -d '{"iq": [[[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]], [[0, -1], [1, 0]]]}'

send -X DELETE "$radar"
