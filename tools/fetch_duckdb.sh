#!/usr/bin/env bash
# usage: fetch_duckdb.sh ENVIRONMENT
# Adds DuckDB's library and header, from its makers' own packages for Node and Python.
# conda-forge's newest is 1.5.1, in which a join can lose rows.
set -euo pipefail
version=1.5.6
environment=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

npm pack --silent "@duckdb/node-bindings-linux-$(node -p process.arch)@$version-r.1" > /dev/null
tar -xzf ./*.tgz
install package/libduckdb.so "$environment/lib"
install -m 644 package/LICENSE "$environment/lib/libduckdb.LICENSE"

unearth --no-binary -d . "duckdb==$version" > /dev/null
tar -xzOf "duckdb-$version.tar.gz" "duckdb-$version/external/duckdb/src/include/duckdb.h" \
  > "$environment/include/duckdb.h"
