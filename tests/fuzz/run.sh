#!/usr/bin/env bash
# run.sh PROGRAM FOLDER TARGET SECONDS: fuzzes in FOLDER/TARGET, going on from its corpus.
# With files in place of SECONDS, which must be in that folder, it runs just those.
set -euo pipefail
program=$(realpath "$1") target=$3
cd "$2/$target"
shift 3
mkdir -p corpus
[[ $1 =~ ^[0-9]+$ ]] && set -- -max_total_time="$1" corpus seeds

# The program may start no other, so the places in a report are looked up afterwards.
export ASAN_OPTIONS=symbolize=0:handle_abort=1:quarantine_size_mb=64:malloc_context_size=8
export UBSAN_OPTIONS=symbolize=0:print_stacktrace=1
TIMEFORMAT="$target: %0R s, of which %0U s user and %0S s system"
status=0
# Kept plans would pass for leaks, so those of postgres are sought only at the end.
[ "$target" = postgres ] && set -- -detect_leaks=0 "$@"
time "$program" --target="$target" -max_len=16384 -timeout=25 -rss_limit_mb=3000 -print_funcs=0 \
  -print_final_stats=1 "$@" > log 2>&1 || status=$?
if [ $status = 0 ]; then
  grep DONE log || true
else
  grep -v -E '^(#[0-9]|INFO|stat::| *0x|MS:|base unit)' log | cut -c 1-200 | sed '/^Shadow/,/ABORT/d' |
    tail -n 200 | while IFS= read -r line; do
      if [[ $line =~ ^\ +#.*"$program"\+(0x[0-9a-f]+) ]]; then
        addr2line -e "$program" -fips "${BASH_REMATCH[1]}" | sed '/Fuzzer[A-Z][a-z]*.cpp/d; s/^/    /'
      else
        echo "$line"
      fi
    done
fi
exit $status
