#!/usr/bin/env bash
# run.sh PROGRAM [PYTEST ARGUMENTS]: runs the tests that have threads side by side, and fails if
# ThreadSanitizer reports anything in any process, also in one whose output no test reads.
set -euo pipefail
LOCHAN=$(realpath "$1")
shift
cd "$(dirname "$0")/../.."
reports=$(dirname "$LOCHAN")/races
rm -rf "$reports" && mkdir "$reports"
export LOCHAN TSAN_OPTIONS="log_path=$reports/race"

areas=${AREAS:-concurrency pipeline_update auto_loader files write carried_columns
  expectations auto_cdc continuous streams stream_operators kafka connect udfs endpoint web serve}
status=0
# shellcheck disable=SC2046,SC2086
python -m pytest -q -k 'not kill' "$@" $(printf 'tests/test_%s.py ' $areas) || status=$?
if [ -n "$(ls "$reports")" ]; then
  cat "$reports"/* | grep '^SUMMARY' | sort | uniq -c
  echo "ThreadSanitizer's reports are in $reports"
  exit 1
fi
exit $status
