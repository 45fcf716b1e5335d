#!/usr/bin/env bash
# test.sh [GO TEST FLAG...]: runs every test, against engines that it starts.
#
# Under with-engine.sh it uses that script's engine. These variables change what it runs:
#
#   TEST_PACKAGES  the packages to test; ./... by default
#   TEST_TAGS      the build tags; prebuilt by default
#   TEST_WRAPPER   a command to run `go test` under, such as with-cluster.sh
#   FULL=1         every variant of the end-to-end tests, all with the race detector
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

# Without an engine, the script installs what the tests need and runs itself again under with-engine.sh.
if [ -z "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
	ensure_programs gcc:gcc git-lfs:git-lfs podman:podman runc:runc newuidmap:uidmap catatonit:catatonit \
		docker-registry:docker-registry sshd:openssh-server runsc:runsc
	# The race detector needs the C headers.
	[ -e /usr/include/stdlib.h ] || install_packages libc6-dev
	ensure_programs curl:curl ssh:openssh-client npm:npm bwrap:bubblewrap pgrep:procps git-crypt:git-crypt
	ensure_programs zsh:zsh tic:ncurses-bin
	[ -e /usr/share/zoneinfo/Asia/Tokyo ] || install_packages tzdata
	[ -d /usr/lib/python3/dist-packages/pip ] || install_packages python3-pip
	[ -e /usr/share/bash-completion/bash_completion ] || install_packages bash-completion
	exec scripts/with-engine.sh scripts/test.sh "$@"
fi

# An image's writable layer needs bubblewrap 0.11. Ubuntu 24.04 has 0.9, and Debian 12 has 0.8 without its updates.
if [[ $(bwrap --help 2>&1) != *--overlay* ]] && command -v apt-get >/dev/null; then
	PATH=$(scripts/debian-tool.sh bubblewrap):$PATH
fi

PARALLEL_CC_TEST_CLAUDE=$(scripts/claude.sh)
PARALLEL_CC_TEST_E2B_SDK=$(scripts/npm-tool.sh e2b@2.62.1)/node_modules
PARALLEL_CC_TEST_PNPM_10=$(scripts/npm-tool.sh pnpm@10.34.10)/node_modules
PARALLEL_CC_TEST_PNPM_12=$(scripts/npm-tool.sh pnpm@12.31.0)/node_modules
PARALLEL_CC_TEST_HUSKY_8=$(scripts/npm-tool.sh husky@8.0.3)/node_modules
PARALLEL_CC_TEST_HUSKY_9=$(scripts/npm-tool.sh husky@9.1.7)/node_modules
export PARALLEL_CC_TEST_HUSKY_8 PARALLEL_CC_TEST_HUSKY_9
PARALLEL_CC_TEST_YARN_1=$(scripts/npm-tool.sh yarn@1.22.22)/node_modules
PARALLEL_CC_TEST_YARN_4=$(scripts/npm-tool.sh @yarnpkg/cli-dist@4.19.0)/node_modules
export PARALLEL_CC_TEST_CLAUDE PARALLEL_CC_TEST_E2B_SDK PARALLEL_CC_TEST_PNPM_10 PARALLEL_CC_TEST_PNPM_12
export PARALLEL_CC_TEST_YARN_1 PARALLEL_CC_TEST_YARN_4
docker image inspect parallel-cc-test:agent >/dev/null 2>&1 ||
	PATH=$PARALLEL_CC_TEST_CLAUDE:$PATH scripts/make-image.sh parallel-cc-test:agent bash git claude

# The Kubernetes tests need these images, and the cluster copies them in when it starts.
if [ -n "${TEST_WRAPPER:-}" ]; then
	ONLY='sh cat chmod' scripts/make-image.sh parallel-cc-test:least
	ONLY='cat' scripts/make-image.sh parallel-cc-test:shellless
fi

# The programs under test go where the other users that tests run as can read them.
work=$(mktemp -d /var/tmp/parallel-cc-test.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
export CGO_ENABLED=1
export PARALLEL_CC_TEST_PROGRAM=$work/parallel-cc
go build -race -tags prebuilt -o "$PARALLEL_CC_TEST_PROGRAM" .
# To save time, most end-to-end tests use a second program that has no race detector.
if [ -z "${FULL:-}" ]; then
	export PARALLEL_CC_TEST_PLAIN_PROGRAM=$work/plain/parallel-cc
	CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags prebuilt -o "$PARALLEL_CC_TEST_PLAIN_PROGRAM" .
fi
chmod -R 755 "$work"

# Tests mostly wait for the engine, so more of them can run at once than there are cores.
# shellcheck disable=SC2086
${TEST_WRAPPER:-} go test -race -tags "${TEST_TAGS:-prebuilt}" -count=1 -p 1 -parallel 6 -timeout 30m \
	"$@" ${TEST_PACKAGES:-./...}
