#!/usr/bin/env bash
# snapshot.sh: builds every archive and package into dist/, and publishes nothing.
# VERSION, if set, is the version that they get, such as 1.2.0.
#
# snapshot.sh --tools: only prints the directory that holds goreleaser and actionlint.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

goreleaser_version=2.11.2
actionlint_version=1.7.12
tools=$PWD/.tools/goreleaser-$goreleaser_version-actionlint-$actionlint_version

# A conda environment cannot be renamed into place, so a file marks it as complete.
if [ ! -e "$tools/complete" ]; then
	log "Fetching goreleaser $goreleaser_version and actionlint $actionlint_version into $tools"
	rm -rf "$tools"
	if command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$tools" --override-channels -c conda-forge \
			"goreleaser=$goreleaser_version" "actionlint=$actionlint_version" </dev/null >&2
	else
		GOBIN=$tools/bin go install "github.com/goreleaser/goreleaser/v2@v$goreleaser_version"
		GOBIN=$tools/bin go install "github.com/rhysd/actionlint/cmd/actionlint@v$actionlint_version"
	fi
	touch "$tools/complete"
fi
if [ "${1:-}" = --tools ]; then
	echo "$tools/bin"
	exit
fi

ensure_programs git:git make:make
# The default version is built from the last commit, so that it needs neither a tag nor a remote.
if [ -z "${VERSION:-}" ]; then
	VERSION=0.0.0-$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd.g%h)
	git diff --quiet HEAD || VERSION+=.dirty
fi
export VERSION=${VERSION#v}
[[ $VERSION == [0-9]* ]] || die "a package's version starts with a digit, as in VERSION=1.2.0; got $VERSION"

# The packages keep the permissions of the generated files.
umask 022
"$tools/bin/goreleaser" release --snapshot --clean --timeout 2h
