#!/usr/bin/env bash
# with-engine.sh COMMAND...: runs a command against a private Docker engine.
#
# Installs what is missing, starts the engine, makes the image
# parallel-cc-test:latest, and stops the engine when the command ends. The
# command finds the engine in DOCKER_HOST and PARALLEL_CC_TEST_ENGINE.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

[ "$(uname -s)" = Linux ] || die "a private engine can be started on Linux only"
need dockerd:docker.io iptables:iptables ip:iproute2 busybox:busybox-static git:git make:make
# Debian 13 packages the client apart from the engine.
need docker:docker-cli

if [ "$(id -u)" != 0 ]; then
	say "A private Docker engine will run as root until this command ends."
	confirm "Start it with sudo?"
	sudo true
fi

# Not under TMPDIR: socket paths must be short, and the data needs a real disk.
rig=$(mktemp -d /var/tmp/parallel-cc-rig.XXXXXX)
chmod 755 "$rig"
mkdir "$rig/engine" "$rig/client"
mkfifo "$rig/alive"

stop() {
	trap '' INT TERM HUP
	exec 9>&-
	wait
	rm -rf "$rig"
}
trap stop EXIT

# The engine reads the pipe that we hold, so it also stops if we are killed.
as_root env SHARE_NETWORK="${SHARE_NETWORK:-}" "$scripts/engine.sh" "$rig/engine" "$(id -g)" <"$rig/alive" >"$rig/engine.log" 2>&1 &
exec 9>"$rig/alive"

unset DOCKER_CONTEXT DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_CERT_PATH DOCKER_API_VERSION
export DOCKER_HOST=unix://$rig/engine/docker.sock DOCKER_CONFIG=$rig/client
export PARALLEL_CC_TEST_ENGINE=$DOCKER_HOST
if ! wait_for 60 docker version; then
	tail -n 20 "$rig/engine.log" >&2
	die "the private engine did not start"
fi
"$scripts/make-image.sh" parallel-cc-test:latest bash git make

"$@" 9>&-
