#!/usr/bin/env bash
# soak.sh [FLAG...]: disturbs many runs of bin/parallel-cc, on a private engine. See docs/soak.md.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

if [ -z "${SOAK_SCRATCH:-}" ]; then
	[ "$(uname -s)" = Linux ] || die "the soak runs on Linux only"
	CGO_ENABLED=0 go build -buildvcs=false -o bin/soak ./internal/soak
	confirm "The soak mounts small disks and starts a private engine. Run it with sudo?"
	scratch=$(mktemp -d /var/tmp/parallel-cc-soak.XXXXXX)
	trap 'as_root rm -rf "$scratch"' EXIT
	as_root env SOAK_SCRATCH="$scratch" unshare --mount --propagation private scripts/soak.sh "$@"
	exit
fi

# Shared, so that the disks which are mounted later reach the engine's namespace.
mount --bind "$SOAK_SCRATCH" "$SOAK_SCRATCH"
mount --make-shared "$SOAK_SCRATCH"
# The proxy offers the engine on loopback, which nobody else may reach.
exec scripts/with-engine.sh unshare --net sh -c 'ip link set lo up && exec "$@"' sh bin/soak -scratch "$SOAK_SCRATCH" "$@"
