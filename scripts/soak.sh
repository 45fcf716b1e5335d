#!/usr/bin/env bash
# soak.sh [FLAG...]: injects faults into many runs of bin/parallel-cc, on a private engine.
# See docs/contributing/soak.md.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

# The script builds what it needs, and then runs itself again as root in a new mount namespace.
if [ -z "${SOAK_SCRATCH:-}" ]; then
	[ "$(uname -s)" = Linux ] || die "the soak runs on Linux only"
	[ "${ENGINE:-}" != own ] || die "the soak restarts its engine, so it cannot use yours; use ENGINE=installed"
	ensure_programs npm:npm
	claude_dir=$(scripts/claude.sh)
	CGO_ENABLED=0 go build -buildvcs=false -o bin/soak ./internal/tools/soak
	confirm_sudo "The soak mounts small disks and starts a private engine. Run it with sudo?"
	scratch=$(mktemp -d /var/tmp/parallel-cc-soak.XXXXXX)
	trap 'as_root rm -rf "$scratch"' EXIT
	as_root env SOAK_SCRATCH="$scratch" SOAK_CLAUDE="$claude_dir" \
		ENGINE="${ENGINE:-}" DEBIAN_MIRROR="${DEBIAN_MIRROR:-}" \
		unshare --mount --propagation private scripts/soak.sh "$@"
	exit
fi

# The mount is shared, so that the disks which the soak mounts later appear in the engine's namespace.
mount --bind "$SOAK_SCRATCH" "$SOAK_SCRATCH"
mount --make-shared "$SOAK_SCRATCH"
# The soak's proxy exposes the engine on loopback. A new network namespace keeps other users away from it.
# shellcheck disable=SC2016
exec scripts/with-engine.sh unshare --net sh -ec '
	ip link set lo up
	PATH=$SOAK_CLAUDE:$PATH scripts/make-image.sh parallel-cc-test:agent bash git claude
	exec bin/soak -scratch "$SOAK_SCRATCH" "$@"' sh "$@"
