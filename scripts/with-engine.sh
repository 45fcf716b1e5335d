#!/usr/bin/env bash
# with-engine.sh COMMAND...: runs a command against a Docker engine that has the
# image parallel-cc-test:latest. The command finds the engine in DOCKER_HOST and
# PARALLEL_CC_TEST_ENGINE. ENGINE chooses it:
#
#   28, 26, 20.10  a private engine from Debian's packages, and a current git; 28 by default
#   installed      a private engine from this machine's dockerd, and this machine's git
#   own            the running engine that `docker` uses, and this machine's git
#
# The script installs any programs that are missing. A private engine stops when the command ends.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

engine=${ENGINE:-28}
image=parallel-cc-test:latest
min_git_version=2.54

# version_at_least VERSION MINIMUM
version_at_least() { printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

use_debian_tools() {
	local git_dir engine_dir
	git_dir=$("$scripts/debian-tool.sh" git)
	engine_dir=$("$scripts/debian-tool.sh" "engine-$engine")
	export PATH=$git_dir:$engine_dir:$PATH
	# Only engine.sh gets the daemons. On PATH they would also replace a cluster's containerd.
	export PARALLEL_CC_TEST_DAEMONS=${engine_dir%/bin}/libexec
}

use_installed_engine() {
	ensure_programs dockerd:docker.io
	# Debian 13 packages the client separately from the engine.
	ensure_programs docker:docker-cli
}

use_own_engine() {
	command -v docker >/dev/null || die "ENGINE=own needs the docker CLI"
	DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
	[[ $DOCKER_HOST = unix://* ]] ||
		die "ENGINE=own needs an engine on a local socket, and $DOCKER_HOST is not one"
	docker version >/dev/null 2>&1 ||
		die "no engine answers at $DOCKER_HOST; start it, or use ENGINE=installed for a private one from this machine's dockerd"
	isolate_client
}

start_private_engine() {
	ensure_programs iptables:iptables ip:iproute2
	if ! is_root; then
		log "A private Docker engine will run as root until this command ends."
		confirm_sudo "Start it with sudo?"
		sudo true
	fi
	mkdir "$work/engine"
	mkfifo "$work/alive"
	# engine.sh stops when this FIFO is closed, so the engine also stops if this script is killed.
	# The soak writes to the FIFO, by this name, to restart the engine.
	as_root env SHARE_NETWORK="${SHARE_NETWORK:-}" PARALLEL_CC_TEST_DAEMONS="${PARALLEL_CC_TEST_DAEMONS:-}" \
		"$scripts/engine.sh" "$work/engine" "$(id -g)" <"$work/alive" >"$work/engine.log" 2>&1 &
	exec 9>"$work/alive"

	DOCKER_HOST=unix://$work/engine/docker.sock
	isolate_client
	if ! wait_for 120 docker version; then
		tail -n 20 "$work/engine.log" >&2
		die "the private engine did not start"
	fi
}

# isolate_client points the docker CLI at DOCKER_HOST, and hides the developer's own client settings.
isolate_client() {
	unset DOCKER_CONTEXT DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_CERT_PATH DOCKER_API_VERSION
	export DOCKER_HOST
	export DOCKER_CONFIG=$work/client
	export PARALLEL_CC_TEST_ENGINE=$DOCKER_HOST
}

# check_versions exits unless the engine and git are the chosen versions. Debian updates its
# packages, and tests that pass on the wrong engine would prove nothing.
check_versions() {
	local version git_version
	local store=classic
	version=$(docker version --format '{{.Server.Version}}')
	git_version=$(git version | cut -d' ' -f3)
	[[ $(docker info --format '{{.DriverStatus}}') != *io.containerd.snapshotter* ]] || store=containerd
	log "Docker Engine $version with the $store image store, and git $git_version"

	local remedy="delete /var/cache/parallel-cc-test to fetch it again"
	case $engine in
	own | installed) return ;;
	28)
		version_at_least "$version" 28 || die "the engine is older than 28; $remedy"
		[ $store = containerd ] || die "the engine does not use the containerd image store"
		;;
	*) [[ $version = "$engine".* ]] || die "the engine is not $engine; $remedy" ;;
	esac
	version_at_least "$git_version" $min_git_version || die "git is older than $min_git_version; $remedy"
}

# clean_up stops a private engine, waits for it, and removes the working directory.
clean_up() {
	trap '' INT TERM HUP
	exec 9>&-
	wait
	rm -rf "$work"
}

[[ $engine =~ ^(28|26|20\.10|installed|own)$ ]] || die "ENGINE is '$engine'; choose 28, 26, 20.10, installed or own"
[ "$(uname -s)" = Linux ] || die "the test engine runs on Linux only"
ensure_programs busybox:busybox-static git:git make:make
unset PARALLEL_CC_TEST_DAEMONS

# TMPDIR is not used, because socket paths must be short and the engine's data needs a real disk.
work=$(mktemp -d /var/tmp/parallel-cc-rig.XXXXXX)
trap clean_up EXIT
chmod 755 "$work"
mkdir "$work/client"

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

# The command does not inherit the FIFO, or a process that it left behind would keep the engine running.
"$@" 9>&-
