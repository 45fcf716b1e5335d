#!/usr/bin/env bash
# fuzz.sh [FUZZTIME]: runs every fuzz target in turn, each for FUZZTIME (15s by default).
# ONLY, if set, is a regular expression that selects targets by "./DIRECTORY TARGET".
set -euo pipefail
cd "$(dirname "$0")/.."

# list_targets prints a line "./DIRECTORY TARGET" for each selected fuzz target.
list_targets() {
	grep -r --include='*_test.go' '^func Fuzz' ./cmd ./internal |
		sed -E 's|/[^/]*:func (Fuzz[A-Za-z0-9_]*).*| \1|' |
		sort |
		grep -E "${ONLY:-.}"
}

fuzz_time=${1:-15s}
failed=()
while read -r package target; do
	echo "== $package $target"
	# Without a limit, minimising each new input would use up most of a short run.
	go test -run '^$' -fuzz "^$target\$" -fuzztime "$fuzz_time" -fuzzminimizetime 100x "$package" </dev/null ||
		failed+=("$package $target")
done < <(list_targets)

if [ ${#failed[@]} -gt 0 ]; then
	printf 'failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
