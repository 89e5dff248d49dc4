#!/usr/bin/env bash
# usage: install.sh PROGRAM PREFIX
# Puts a built lochan in PREFIX/lib/lochan, with what it needs but for the environment, .env.
set -euo pipefail
program=$1 prefix=$2
source=$(dirname "$(dirname "$(realpath "$0")")")
own=$prefix/lib/lochan
share=$prefix/share

install -D -s "$program" "$own/bin/lochan"
install -m 644 "$source/requirements.txt" "$own"
install -D -m 644 -t "$own/lib" "$source"/.env/lib/libduckdb.{so,LICENSE}
rm -rf "$own/python" "$share/doc/lochan"
cp -r "$source/python" "$own"
mkdir -p "$prefix/bin" "$share/doc/lochan"
ln -sf ../lib/lochan/bin/lochan "$prefix/bin/lochan"
cp -r "$source"/{README.md,CHANGELOG.md,LICENSE,docs} "$share/doc/lochan"

generate() {
  "$program" "${@:2}" | install -D -m 644 /dev/stdin "$share/$1"
}
generate man/man1/lochan.1 --man
generate bash-completion/completions/lochan --completion bash
generate zsh/site-functions/_lochan --completion zsh
generate fish/vendor_completions.d/lochan.fish --completion fish
