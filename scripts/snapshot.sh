#!/usr/bin/env bash
# snapshot.sh: builds every archive and package into dist/, and publishes nothing.
# VERSION, if set, is what they are stamped with, as in 1.2.0.
#
# snapshot.sh --tools: only prints the directory that holds goreleaser and actionlint.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

goreleaser=2.11.2
actionlint=1.7.12
tools=$PWD/.tools/goreleaser-$goreleaser-actionlint-$actionlint

# A conda environment cannot be renamed into place, so a file marks it as whole.
if [ ! -e "$tools/complete" ]; then
	say "Fetching goreleaser $goreleaser and actionlint $actionlint into $tools"
	rm -rf "$tools"
	if command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$tools" --override-channels -c conda-forge \
			"goreleaser=$goreleaser" "actionlint=$actionlint" </dev/null >&2
	else
		GOBIN=$tools/bin go install "github.com/goreleaser/goreleaser/v2@v$goreleaser"
		GOBIN=$tools/bin go install "github.com/rhysd/actionlint/cmd/actionlint@v$actionlint"
	fi
	touch "$tools/complete"
fi
if [ "${1:-}" = --tools ]; then
	echo "$tools/bin"
	exit
fi

need git:git make:make
# Made here, so that it needs neither a tag nor a remote.
if [ -z "${VERSION:-}" ]; then
	VERSION=0.0.0-$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd.g%h)
	git diff --quiet HEAD || VERSION+=.dirty
fi
export VERSION=${VERSION#v}
[[ $VERSION == [0-9]* ]] || die "a package's version starts with a digit, as in VERSION=1.2.0; got $VERSION"

umask 022 # packages keep the modes of what is generated
"$tools/bin/goreleaser" release --snapshot --clean --timeout 2h
