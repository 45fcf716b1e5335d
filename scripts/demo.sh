#!/usr/bin/env bash
# demo.sh: runs a real sandbox: on your engine if one answers, or else under
# bubblewrap, or else on a private engine.
# shellcheck disable=SC2016
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
program=$scripts/../bin/parallel-cc
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

work=
imported=
finish() {
	[ -z "$imported" ] || docker rmi "$imported" >/dev/null
	[ -z "$work" ] || rm -rf "$work"
}
trap finish EXIT

# available PROVIDER
available() { grep -Eq "^$1 +yes " <<<"$providers"; }

# Prefers an image that needs no registry.
choose_image() {
	if [ -n "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
		image=parallel-cc-test:latest
	elif [ "$(uname -s)" = Linux ] && command -v apt-get >/dev/null && docker version >/dev/null 2>&1; then
		need busybox:busybox-static
		image=parallel-cc-demo:latest
		"$scripts/make-image.sh" $image
		imported=$image
	else
		image=docker.io/library/busybox:latest
	fi
}

# show EXPECTED-EXIT-CODE COMMAND
show() {
	printf '\n$ parallel-cc sandbox-run --provider %s -- sh -c %s\n' "$provider" "'$2'"
	local code=0
	"$program" sandbox-run --provider "$provider" --no-stdin -- sh -c "$2" 2>&1 || code=$?
	[ $code = "$1" ] || die "expected exit code $1, and got $code"
}

need git:git
# Beside the program, because an engine in a virtual machine may not see /tmp.
work=$(mktemp -d "$(dirname "$scripts")/bin/demo.XXXXXX")
git init -q "$work/project"
cd "$work/project"
export PARALLEL_CC_HOME=$work/state

providers=$("$program" providers)
if available docker; then
	provider=docker
	choose_image
	export PARALLEL_CC_DOCKER_IMAGE=$image
elif available native; then
	provider=native
	say "No engine answers, so the demo uses bubblewrap."
elif [ -z "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
	say "Neither an engine nor bubblewrap works here, so the demo starts a private engine, and stops it at the end."
	ENGINE=installed "$scripts/with-engine.sh" "$scripts/demo.sh"
	exit
else
	die "the engine at $PARALLEL_CC_TEST_ENGINE cannot run a sandbox: $providers"
fi

show 0 'echo "I am $(whoami), in $PWD"; echo "made in a sandbox" >note.txt'
printf '\n$ ls -l note.txt\n'
ls -l note.txt
show 0 'grep -E "CapEff|NoNewPrivs|Seccomp:" /proc/self/status; echo "network:" $(grep -o "[a-z0-9]*:" /proc/net/dev | tr -d :)'
show 7 'exit 7'
echo "(exit code 7, as on the host)"
printf '\n$ parallel-cc doctor --provider %s\n' "$provider"
"$program" doctor --provider "$provider"
