#!/usr/bin/env bash
# test.sh [GO TEST FLAG...]: runs every test, against engines that it starts.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

if [ -z "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
	need gcc:gcc git-lfs:git-lfs podman:podman runc:runc newuidmap:uidmap catatonit:catatonit docker-registry:docker-registry sshd:openssh-server runsc:runsc
	[ -e /usr/include/stdlib.h ] || install_packages libc6-dev # for the race detector
	need curl:curl ssh:openssh-client npm:npm bwrap:bubblewrap pgrep:procps
	[ -d /usr/lib/python3/dist-packages/pip ] || install_packages python3-pip
	exec scripts/with-engine.sh scripts/test.sh "$@"
fi

PARALLEL_CC_TEST_CLAUDE=$(scripts/claude.sh)
PARALLEL_CC_TEST_E2B_SDK=$(scripts/npm-tool.sh e2b@2.62.1)/node_modules
export PARALLEL_CC_TEST_CLAUDE PARALLEL_CC_TEST_E2B_SDK
docker image inspect parallel-cc-test:agent >/dev/null 2>&1 ||
	PATH=$PARALLEL_CC_TEST_CLAUDE:$PATH scripts/make-image.sh parallel-cc-test:agent bash git claude

if [ -n "${TEST_WRAPPER:-}" ]; then
	ONLY='sh cat chmod' scripts/make-image.sh parallel-cc-test:least
	ONLY='cat' scripts/make-image.sh parallel-cc-test:shellless
fi

# Readable by the other users that tests run as.
work=$(mktemp -d /var/tmp/parallel-cc-test.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
export CGO_ENABLED=1 PARALLEL_CC_TEST_PROGRAM=$work/parallel-cc
go build -race -tags prebuilt -o "$PARALLEL_CC_TEST_PROGRAM" .
if [ -z "${FULL:-}" ]; then
	export PARALLEL_CC_TEST_PLAIN_PROGRAM=$work/plain/parallel-cc
	CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags prebuilt -o "$PARALLEL_CC_TEST_PLAIN_PROGRAM" .
fi
chmod -R 755 "$work"

# Tests mostly wait for the engine, so more of them than cores can run at once.
# shellcheck disable=SC2086
${TEST_WRAPPER:-} go test -race -tags "${TEST_TAGS:-prebuilt}" -count=1 -p 1 -parallel 6 -timeout 30m "$@" ${TEST_PACKAGES:-./...}
