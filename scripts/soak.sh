#!/usr/bin/env bash
# soak.sh [FLAG...]: disturbs many runs of bin/parallel-cc, on a private engine. See docs/soak.md.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

if [ -z "${SOAK_SCRATCH:-}" ]; then
	[ "$(uname -s)" = Linux ] || die "the soak runs on Linux only"
	[ "${ENGINE:-}" != own ] || die "the soak restarts its engine, so it cannot use yours; use ENGINE=installed"
	need npm:npm
	claude=$(scripts/claude.sh)
	CGO_ENABLED=0 go build -buildvcs=false -o bin/soak ./internal/tools/soak
	confirm "The soak mounts small disks and starts a private engine. Run it with sudo?"
	scratch=$(mktemp -d /var/tmp/parallel-cc-soak.XXXXXX)
	trap 'as_root rm -rf "$scratch"' EXIT
	as_root env SOAK_SCRATCH="$scratch" SOAK_CLAUDE="$claude" ENGINE="${ENGINE:-}" DEBIAN_MIRROR="${DEBIAN_MIRROR:-}" \
		unshare --mount --propagation private scripts/soak.sh "$@"
	exit
fi

# Shared, so that the disks which are mounted later reach the engine's namespace.
mount --bind "$SOAK_SCRATCH" "$SOAK_SCRATCH"
mount --make-shared "$SOAK_SCRATCH"
# The proxy offers the engine on loopback, which nobody else may reach.
# shellcheck disable=SC2016
exec scripts/with-engine.sh unshare --net sh -ec '
	ip link set lo up
	PATH=$SOAK_CLAUDE:$PATH scripts/make-image.sh parallel-cc-test:agent bash git claude
	exec bin/soak -scratch "$SOAK_SCRATCH" "$@"' sh "$@"
