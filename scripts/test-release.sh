#!/usr/bin/env bash
# test-release.sh: checks what `make snapshot` left in dist/, and runs a sandbox
# from the archive, from the deb and from `go install`, all outside the checkout.
# shellcheck disable=SC2016
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

checkout=$PWD
dist=$PWD/dist
[ -e "$dist/checksums.txt" ] || die "there is no snapshot in dist/; run make snapshot"

if [ -z "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
	exec scripts/with-engine.sh scripts/test-release.sh
fi
need dpkg-deb:dpkg rpm:rpm unzip:unzip man:man-db shellcheck:shellcheck
tools=$(scripts/snapshot.sh --tools)

work=$(mktemp -d /var/tmp/parallel-cc-release.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
version=$(sed 's/.*"version":"\([^"]*\)".*/\1/' "$dist/metadata.json")
arch=$(go env GOHOSTARCH)
prefix=parallel-cc_$version

# same WHAT GOT WANT
same() { [ "$2" = "$3" ] || die "$1: got '$2', and want '$3'"; }

# holds WHAT LIST LINE...
holds() {
	local line
	for line in "${@:3}"; do
		grep -qxF -- "$line" <<<"$2" || die "$1 lacks $line"
	done
}

# The guests' build ids tell whether a program embeds the very ones that were just built.
check_program() { # PATH SYSTEM ARCH
	holds "$1" "$(go version -m "$1" | cut -f 3)" "GOOS=$2" "GOARCH=$3" CGO_ENABLED=0 -tags=prebuilt
	grep -qaF "$version" "$1" || die "$1 is not stamped with $version"
	local guest
	for guest in "$checkout"/internal/guest/binary/prebuilt/{amd64,arm64}; do
		grep -qaF "$(go tool buildid "$guest")" "$1" || die "$1 lacks the guest $guest"
	done
}

check_archive() { # SYSTEM ARCH
	local name=${prefix}_$1_$2 program=parallel-cc files=(README.md docs/installing.md completions/{parallel-cc.{bash,fish,ps1},_parallel-cc})
	if [ "$1" = windows ]; then
		unzip -q "$dist/$name.zip"
		program+=.exe
	else
		tar -xf "$dist/$name.tar.gz"
		same "the link in $name" "$(readlink "$name/sandbox-run")" parallel-cc
		files+=(man/man1/{parallel-cc,sandbox-run}.1.gz)
	fi
	holds "$name" "$(find "$name" -type f -size +0 -printf '%P\n')" "${files[@]}"
	check_program "$name/$program" "$1" "$2"
}

check_packages() { # ARCH RPM-ARCH
	local name=${prefix}_linux_$1 files=(
		/usr/bin/{parallel-cc,sandbox-run} /usr/share/man/man1/{parallel-cc,sandbox-run}.1.gz
		/usr/share/bash-completion/completions/parallel-cc /usr/share/fish/vendor_completions.d/parallel-cc.fish
		/usr/share/doc/parallel-cc/{README.md,docs/installing.md}
	)
	dpkg-deb -x "$dist/$name.deb" "deb-$1"
	same "the architecture of $name.deb" "$(dpkg-deb -f "$dist/$name.deb" Architecture)" "$1"
	holds "$name.deb" "$(find "deb-$1" -printf '/%P\n')" "${files[@]}" /usr/share/zsh/vendor-completions/_parallel-cc
	cmp "deb-$1/usr/bin/parallel-cc" "$name/parallel-cc"

	local query=(rpm --dbpath "$work/rpmdb" -qp "$dist/$name.rpm")
	same "the architecture of $name.rpm" "$("${query[@]}" --qf '%{ARCH}')" "$2"
	holds "$name.rpm" "$("${query[@]}" -l)" "${files[@]}" /usr/share/zsh/site-functions/_parallel-cc
	holds "$name.rpm" "$("${query[@]}" --qf '[%{FILEMODES:perms} %{FILENAMES} %{FILEDIGESTS}%{FILELINKTOS}\n]' | sed 's/^l[^ ]*/link/')" \
		"-rwxr-xr-x /usr/bin/parallel-cc $(sha256sum <"$name/parallel-cc" | cut -d ' ' -f 1)" "link /usr/bin/sandbox-run parallel-cc"
}

# main_job NAME PATH: a new user's first run, in a git checkout, with only PATH to find programs on.
main_job() (
	export PARALLEL_CC_HOME=$work/state-$1 PARALLEL_CC_DOCKER_IMAGE=parallel-cc-test:latest PARALLEL_CC_SANDBOX_PROVIDER=docker
	export GIT_{AUTHOR,COMMITTER}_NAME=Test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com
	git init -q "project-$1"
	cd "project-$1"
	echo tracked >file
	git add file
	git commit -qm first

	local code=0 output
	output=$(echo piped | PATH=$2 sandbox-run -- sh -c '
		cat file - && pwd && git log --format=%s && ls /sys/class/net
		echo made >note && git add note && git -c user.name=Test -c user.email=test@example.com commit -qm second
		exit 7') || code=$?
	same "$1: output" "$output" $'tracked\npiped\n/workspace\nfirst\nlo'
	same "$1: exit code" "$code" 7
	same "$1: the file and the commit" "$(cat note) $(git log -1 --format=%s)" "made second"
	output=$(PATH=$2 parallel-cc sandbox-run --no-stdin -- echo again)
	same "$1: a second run" "$output" again
	say "ok: a sandbox runs from $1"
)

"$tools/actionlint"
say "ok: the workflow"

(cd "$dist" && sha256sum --check --quiet --strict checksums.txt)
same "the number of checksums" "$(wc -l <"$dist/checksums.txt")" 10
cd "$work"
for system in linux darwin windows; do
	check_archive $system amd64
	check_archive $system arm64
done
check_packages amd64 x86_64
check_packages arm64 aarch64
say "ok: the checksums, six archives and four packages"

archive=$work/${prefix}_linux_$arch
same "the version" "$("$archive/parallel-cc" --version)" "$version"
same "man's warnings" "$(for page in "$archive"/man/man1/*; do man --warnings -l "$page" 2>&1 >/dev/null; done)" ""
same "the completion of 'doc'" "$(PATH=$archive:$PATH bash -c '
	. "$1" && words=(parallel-cc doc) cur=doc && __parallel-cc_get_completion_results && echo "${out%%[[:space:]]*}"' \
	bash "$archive/completions/parallel-cc.bash")" doctor
say "ok: the version, man pages and completion"

# A release must work without Go.
mkdir only-git
ln -s "$(command -v git)" only-git
main_job archive "$archive:$work/only-git"
main_job deb "$work/deb-$arch/usr/bin:$work/only-git"

git clone -q "file://$checkout" source
(cd source && GOBIN=$work/gobin go install .)
rm -rf source # the guest is compiled from what the program carries
ln -s parallel-cc gobin/sandbox-run
main_job go-install "$work/gobin:$PATH"
