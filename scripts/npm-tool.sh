#!/usr/bin/env bash
# npm-tool.sh PACKAGE@VERSION: prints a directory whose node_modules has the
# package. The first call downloads it from npm.
set -euo pipefail
cd "$(dirname "$0")/.."

dir=$PWD/.tools/npm-$(printf %s "$1" | tr -c 'A-Za-z0-9.' -)
if [ ! -d "$dir" ]; then
	mkdir -p .tools
	work=$(mktemp -d "$dir.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	npm install --prefix "$work" --loglevel error --ignore-scripts --no-audit --no-fund "$1" >&2
	chmod 755 "$work"
	mv "$work" "$dir"
fi
echo "$dir"
