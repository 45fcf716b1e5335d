#!/usr/bin/env bash
# demo.sh: runs a few commands in a real sandbox. It uses your engine if one answers,
# or else bubblewrap, or else a private engine.
# shellcheck disable=SC2016
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
program=$scripts/../bin/parallel-cc
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

work=
imported_image=
clean_up() {
	[ -z "$imported_image" ] || docker rmi "$imported_image" >/dev/null
	[ -z "$work" ] || rm -rf "$work"
}
trap clean_up EXIT

# is_available PROVIDER: succeeds if the list in $providers says that the provider works here.
is_available() { grep -Eq "^$1 +yes " <<<"$providers"; }

# choose_image sets $image. It prefers an image that needs no registry.
choose_image() {
	if [ -n "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
		image=parallel-cc-test:latest
	elif [ "$(uname -s)" = Linux ] && command -v apt-get >/dev/null && docker version >/dev/null 2>&1; then
		ensure_programs busybox:busybox-static
		image=parallel-cc-demo:latest
		"$scripts/make-image.sh" $image
		imported_image=$image
	else
		image=docker.io/library/busybox:latest
	fi
}

# show_run EXIT-CODE SCRIPT: prints a command, runs it in a sandbox, and checks its exit code.
show_run() {
	local expected_code=$1
	local script=$2
	printf '\n$ parallel-cc sandbox-run --provider %s -- sh -c %s\n' "$provider" "'$script'"
	local code=0
	"$program" sandbox-run --provider "$provider" --no-stdin -- sh -c "$script" 2>&1 || code=$?
	[ $code = "$expected_code" ] || die "expected exit code $expected_code, and got $code"
}

ensure_programs git:git
# The project goes beside the program, because an engine in a virtual machine may not see /tmp.
work=$(mktemp -d "$(dirname "$scripts")/bin/demo.XXXXXX")
git init -q "$work/project"
cd "$work/project"
export PARALLEL_CC_HOME=$work/state

providers=$("$program" providers)
if is_available docker; then
	provider=docker
	choose_image
	export PARALLEL_CC_DOCKER_IMAGE=$image
elif is_available native; then
	provider=native
	log "No engine answers, so the demo uses bubblewrap."
elif [ -z "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
	log "Neither an engine nor bubblewrap works here, so the demo starts a private engine, and stops it at the end."
	ENGINE=installed "$scripts/with-engine.sh" "$scripts/demo.sh"
	exit
else
	die "the engine at $PARALLEL_CC_TEST_ENGINE cannot run a sandbox: $providers"
fi

show_run 0 'echo "I am $(whoami), in $PWD"; echo "made in a sandbox" >note.txt'
printf '\n$ ls -l note.txt\n'
ls -l note.txt
show_run 0 'grep -E "CapEff|NoNewPrivs|Seccomp:" /proc/self/status; echo "network:" $(grep -o "[a-z0-9]*:" /proc/net/dev | tr -d :)'
show_run 7 'exit 7'
echo "(exit code 7, as on the host)"
printf '\n$ parallel-cc doctor --provider %s\n' "$provider"
"$program" doctor --provider "$provider"
