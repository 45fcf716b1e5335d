#!/usr/bin/env bash
# with-engine.sh COMMAND...: runs a command against a Docker engine that has the
# image parallel-cc-test:latest. The command finds the engine in DOCKER_HOST and
# PARALLEL_CC_TEST_ENGINE. ENGINE chooses it:
#
#   28, 26, 20.10  a private engine from Debian's packages, and a current git; 28 by default
#   installed      a private engine from this machine's dockerd, and this machine's git
#   own            the running engine that `docker` uses, and this machine's git
#
# What is missing is installed. A private engine stops when the command ends.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

engine=${ENGINE:-28}
image=parallel-cc-test:latest
oldest_git=2.54

# at_least VERSION MINIMUM
at_least() { printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

use_debian_tools() {
	local git programs
	git=$("$scripts/debian-tool.sh" git)
	programs=$("$scripts/debian-tool.sh" "engine-$engine")
	export PATH=$git:$programs:$PATH
	# For engine.sh. On PATH, they would also replace the containerd of a cluster.
	export PARALLEL_CC_TEST_DAEMONS=${programs%/bin}/libexec
}

use_installed_engine() {
	need dockerd:docker.io
	# Debian 13 packages the client apart from the engine.
	need docker:docker-cli
}

use_own_engine() {
	command -v docker >/dev/null || die "ENGINE=own needs the docker CLI"
	DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
	[[ $DOCKER_HOST = unix://* ]] || die "ENGINE=own needs an engine on a local socket, and $DOCKER_HOST is not one"
	docker version >/dev/null 2>&1 ||
		die "no engine answers at $DOCKER_HOST; start it, or use ENGINE=installed for a private one from this machine's dockerd"
	isolate_client
}

start_private_engine() {
	need iptables:iptables ip:iproute2
	if [ "$(id -u)" != 0 ]; then
		say "A private Docker engine will run as root until this command ends."
		confirm "Start it with sudo?"
		sudo true
	fi
	mkdir "$rig/engine"
	mkfifo "$rig/alive"
	# The engine reads the pipe that we hold, so it also stops if we are killed.
	as_root env SHARE_NETWORK="${SHARE_NETWORK:-}" PARALLEL_CC_TEST_DAEMONS="${PARALLEL_CC_TEST_DAEMONS:-}" \
		"$scripts/engine.sh" "$rig/engine" "$(id -g)" <"$rig/alive" >"$rig/engine.log" 2>&1 &
	exec 9>"$rig/alive"

	DOCKER_HOST=unix://$rig/engine/docker.sock
	isolate_client
	if ! wait_for 120 docker version; then
		tail -n 20 "$rig/engine.log" >&2
		die "the private engine did not start"
	fi
}

isolate_client() {
	unset DOCKER_CONTEXT DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_CERT_PATH DOCKER_API_VERSION
	export DOCKER_HOST DOCKER_CONFIG=$rig/client PARALLEL_CC_TEST_ENGINE=$DOCKER_HOST
}

# Debian's versions move, and a pass on the wrong engine would prove nothing.
check_versions() {
	local version git store=classic
	version=$(docker version --format '{{.Server.Version}}')
	git=$(git version | cut -d' ' -f3)
	[[ $(docker info --format '{{.DriverStatus}}') != *io.containerd.snapshotter* ]] || store=containerd
	say "Docker Engine $version with the $store image store, and git $git"

	local remedy="delete /var/cache/parallel-cc-test to fetch it again"
	case $engine in
	own | installed) return ;;
	28)
		at_least "$version" 28 || die "the engine is older than 28; $remedy"
		[ $store = containerd ] || die "the engine does not use the containerd image store"
		;;
	*) [[ $version = "$engine".* ]] || die "the engine is not $engine; $remedy" ;;
	esac
	at_least "$git" $oldest_git || die "git is older than $oldest_git; $remedy"
}

stop() {
	trap '' INT TERM HUP
	exec 9>&-
	wait
	rm -rf "$rig"
}

[[ $engine =~ ^(28|26|20\.10|installed|own)$ ]] || die "ENGINE is '$engine'; choose 28, 26, 20.10, installed or own"
[ "$(uname -s)" = Linux ] || die "the test engine runs on Linux only"
need busybox:busybox-static git:git make:make
unset PARALLEL_CC_TEST_DAEMONS

# Not under TMPDIR: socket paths must be short, and the data needs a real disk.
rig=$(mktemp -d /var/tmp/parallel-cc-rig.XXXXXX)
trap stop EXIT
chmod 755 "$rig"
mkdir "$rig/client"

case $engine in
own) use_own_engine ;;
installed)
	use_installed_engine
	start_private_engine
	;;
*)
	use_debian_tools
	start_private_engine
	;;
esac
check_versions
"$scripts/make-image.sh" $image bash git make

"$@" 9>&-
