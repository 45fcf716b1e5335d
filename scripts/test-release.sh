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

# Without an engine, the script runs itself again under with-engine.sh.
if [ -z "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
	exec scripts/with-engine.sh scripts/test-release.sh
fi
ensure_programs dpkg-deb:dpkg rpm:rpm unzip:unzip man:man-db shellcheck:shellcheck
tools=$(scripts/snapshot.sh --tools)

work=$(mktemp -d /var/tmp/parallel-cc-release.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
version=$(sed 's/.*"version":"\([^"]*\)".*/\1/' "$dist/metadata.json")
arch=$(go env GOHOSTARCH)
prefix=parallel-cc_$version

# assert_equal WHAT GOT WANT
assert_equal() { [ "$2" = "$3" ] || die "$1: got '$2', and want '$3'"; }

# assert_has_lines WHAT TEXT LINE...
assert_has_lines() {
	local line
	for line in "${@:3}"; do
		grep -qxF -- "$line" <<<"$2" || die "$1 lacks $line"
	done
}

# check_program PATH SYSTEM ARCH: checks a program's build settings and version. It also looks for
# the build ids of the guests that were just built, to show that the program embeds those.
check_program() {
	assert_has_lines "$1" "$(go version -m "$1" | cut -f 3)" "GOOS=$2" "GOARCH=$3" CGO_ENABLED=0 -tags=prebuilt
	grep -qaF "$version" "$1" || die "$1 is not stamped with $version"
	local guest
	for guest in "$checkout"/internal/guest/binary/prebuilt/{amd64,arm64}; do
		grep -qaF "$(go tool buildid "$guest")" "$1" || die "$1 lacks the guest $guest"
	done
}

# check_archive SYSTEM ARCH: unpacks an archive into the current directory, and checks its contents.
check_archive() {
	local name=${prefix}_$1_$2
	local program=parallel-cc
	local files=(README.md docs/{installing,guides/git}.md completions/{parallel-cc.{bash,fish,ps1},_parallel-cc})
	if [ "$1" = windows ]; then
		unzip -q "$dist/$name.zip"
		program+=.exe
	else
		tar -xf "$dist/$name.tar.gz"
		assert_equal "the link in $name" "$(readlink "$name/sandbox-run")" parallel-cc
		files+=(man/man1/{parallel-cc,sandbox-run}.1.gz)
	fi
	assert_has_lines "$name" "$(find "$name" -type f -size +0 -printf '%P\n')" "${files[@]}"
	check_program "$name/$program" "$1" "$2"
}

# check_packages ARCH RPM-ARCH: checks the deb and the rpm against the archive that check_archive unpacked.
check_packages() {
	local name=${prefix}_linux_$1
	local files=(
		/usr/bin/{parallel-cc,sandbox-run} /usr/share/man/man1/{parallel-cc,sandbox-run}.1.gz
		/usr/share/bash-completion/completions/parallel-cc /usr/share/fish/vendor_completions.d/parallel-cc.fish
		/usr/share/doc/parallel-cc/{README.md,docs/{installing,guides/git}.md}
	)
	dpkg-deb -x "$dist/$name.deb" "deb-$1"
	assert_equal "the architecture of $name.deb" "$(dpkg-deb -f "$dist/$name.deb" Architecture)" "$1"
	assert_has_lines "$name.deb" "$(find "deb-$1" -printf '/%P\n')" \
		"${files[@]}" /usr/share/zsh/vendor-completions/_parallel-cc
	cmp "deb-$1/usr/bin/parallel-cc" "$name/parallel-cc"

	local query=(rpm --dbpath "$work/rpmdb" -qp "$dist/$name.rpm")
	assert_equal "the architecture of $name.rpm" "$("${query[@]}" --qf '%{ARCH}')" "$2"
	assert_has_lines "$name.rpm" "$("${query[@]}" -l)" "${files[@]}" /usr/share/zsh/site-functions/_parallel-cc

	local listing digest
	listing=$("${query[@]}" --qf '[%{FILEMODES:perms} %{FILENAMES} %{FILEDIGESTS}%{FILELINKTOS}\n]' |
		sed 's/^l[^ ]*/link/')
	digest=$(sha256sum <"$name/parallel-cc" | cut -d ' ' -f 1)
	assert_has_lines "$name.rpm" "$listing" \
		"-rwxr-xr-x /usr/bin/parallel-cc $digest" "link /usr/bin/sandbox-run parallel-cc"
}

# check_first_run NAME PATH: does what a new user would do first, in a new git checkout. The
# installation under test gets PATH as its whole search path.
check_first_run() (
	export PARALLEL_CC_HOME=$work/state-$1
	export PARALLEL_CC_DOCKER_IMAGE=parallel-cc-test:latest
	export PARALLEL_CC_SANDBOX_PROVIDER=docker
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
	assert_equal "$1: output" "$output" $'tracked\npiped\n/workspace\nfirst\nlo'
	assert_equal "$1: exit code" "$code" 7
	assert_equal "$1: the file and the commit" "$(cat note) $(git log -1 --format=%s)" "made second"
	output=$(PATH=$2 parallel-cc sandbox-run --no-stdin -- echo again)
	assert_equal "$1: a second run" "$output" again
	log "ok: a sandbox runs from $1"
)

"$tools/actionlint"
log "ok: the workflow"

(cd "$dist" && sha256sum --check --quiet --strict checksums.txt)
assert_equal "the number of checksums" "$(wc -l <"$dist/checksums.txt")" 10
cd "$work"
for system in linux darwin windows; do
	check_archive $system amd64
	check_archive $system arm64
done
check_packages amd64 x86_64
check_packages arm64 aarch64
log "ok: the checksums, six archives and four packages"

archive=$work/${prefix}_linux_$arch
assert_equal "the version" "$("$archive/parallel-cc" --version)" "$version"
assert_equal "man's warnings" \
	"$(for page in "$archive"/man/man1/*; do man --warnings -l "$page" 2>&1 >/dev/null; done)" ""
assert_equal "the completion of 'doc'" "$(PATH=$archive:$PATH bash -c '
	. "$1" && words=(parallel-cc doc) cur=doc && __parallel-cc_get_completion_results && echo "${out%%[[:space:]]*}"' \
	bash "$archive/completions/parallel-cc.bash")" doctor
log "ok: the version, man pages and completion"

# A release must work without Go.
mkdir only-git
ln -s "$(command -v git)" only-git
check_first_run archive "$archive:$work/only-git"
check_first_run deb "$work/deb-$arch/usr/bin:$work/only-git"

git clone -q "file://$checkout" source
(cd source && GOBIN=$work/gobin go install .)
# The program must compile its guest from the source that it embeds, and not from the clone.
rm -rf source
ln -s parallel-cc gobin/sandbox-run
check_first_run go-install "$work/gobin:$PATH"
