#!/usr/bin/env bash
# fuzz.sh [FUZZTIME]: runs every fuzz target in turn, each for that long.
# ONLY, if set, is a pattern for the lines "./DIRECTORY TARGET" to run.
set -euo pipefail
cd "$(dirname "$0")/.."

failed=()
while read -r package target; do
	echo "== $package $target"
	# Shrinking each new input would otherwise use up a short run.
	go test -run '^$' -fuzz "^$target\$" -fuzztime "${1:-15s}" -fuzzminimizetime 100x "$package" </dev/null ||
		failed+=("$package $target")
done < <(grep -r --include='*_test.go' '^func Fuzz' ./cmd ./internal |
	sed -E 's|/[^/]*:func (Fuzz[A-Za-z0-9_]*).*| \1|' | sort | grep -E "${ONLY:-.}")

if [ ${#failed[@]} -gt 0 ]; then
	printf 'failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
