#!/usr/bin/env bash
# demo.sh: runs a real sandbox, on your engine if one answers, or else on a private one.
# shellcheck disable=SC2016
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
program=$scripts/../bin/parallel-cc
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

work=
image=${PARALLEL_CC_TEST_ENGINE:+parallel-cc-test:latest}
finish() {
	[ -z "${imported:-}" ] || docker rmi "$image" >/dev/null
	[ -z "$work" ] || rm -rf "$work"
}
trap finish EXIT

if [ -z "$image" ]; then
	if ! "$program" providers --json | grep -q '"available": true'; then
		say "No engine answers, so the demo starts a private one, and stops it at the end."
		exec "$scripts/with-engine.sh" "$0"
	fi
	if [ "$(uname -s)" = Linux ] && command -v apt-get >/dev/null && docker version >/dev/null 2>&1; then
		need busybox:busybox-static
		image=parallel-cc-demo:latest
		"$scripts/make-image.sh" $image
		imported=1
	else
		image=docker.io/library/busybox:latest
	fi
fi

# Beside the program, because an engine in a virtual machine may not see /tmp.
work=$(mktemp -d "$scripts/../bin/demo.XXXXXX")
need git:git
git init -q "$work/project"
cd "$work/project"
export PARALLEL_CC_HOME=$work/state PARALLEL_CC_DOCKER_IMAGE=$image

# show EXPECTED-EXIT-CODE COMMAND
show() {
	printf '\n$ parallel-cc sandbox-run -- sh -c %s\n' "'$2'"
	local code=0
	"$program" sandbox-run --no-stdin -- sh -c "$2" 2>&1 || code=$?
	[ $code = "$1" ] || die "expected exit code $1, and got $code"
}

show 0 'echo "I am $(whoami), in $PWD"; echo "made in a sandbox" >note.txt'
printf '\n$ ls -l note.txt\n'
ls -l note.txt
show 0 'grep -E "CapEff|NoNewPrivs|Seccomp:" /proc/self/status; echo "network: $(ls /sys/class/net)"'
show 7 'exit 7'
echo "(exit code 7, as on the host)"
printf '\n$ parallel-cc doctor\n'
"$program" doctor
