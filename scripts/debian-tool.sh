#!/usr/bin/env bash
# debian-tool.sh git|bubblewrap|engine-28|engine-26|engine-20.10: prints a directory
# that holds the programs of that tool. The first call downloads them from Debian.
# For an engine, the directory holds the client, and the daemons are in ../libexec.
#
# The packages are unpacked, not installed. Each program is patched to load the
# libraries of its own Debian release, so it runs on any Linux once it is on PATH.
# A chroot would not work, because tests mount this machine's /usr into containers.
#
# DEBIAN_MIRROR, if set, replaces the mirror of this machine.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

tool=${1:-}
case $tool in
git)
	suite=sid
	packages=(git)
	;;
bubblewrap)
	suite=trixie
	packages=(bubblewrap)
	;;
engine-28)
	suite=sid
	packages=(docker.io docker-cli)
	;;
engine-26)
	suite=trixie
	packages=(docker.io docker-cli)
	;;
engine-20.10)
	suite=bookworm
	packages=(docker.io)
	;;
*) die "there is no tool '$tool'; choose git, bubblewrap, engine-28, engine-26 or engine-20.10" ;;
esac

# The cache is outside the checkout, because every user must be able to read it, and only root to write it.
cache=/var/cache/parallel-cc-test
dir=$cache/$tool
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# debian_mirror prints the mirror to use. A machine such as Ubuntu has no Debian mirror configured.
debian_mirror() {
	local configured
	# shellcheck disable=SC2016
	configured=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
	echo "${DEBIAN_MIRROR:-${configured:-http://deb.debian.org/debian}}"
}

# unpack_packages downloads the packages and their dependencies, and unpacks them into $work/root.
# It gives apt a separate state, and shares only settings such as a proxy with the machine's apt.
unpack_packages() {
	local apt=$work/apt
	mkdir -p "$apt"/{empty,lists/partial,archives/partial} "$work/root"
	touch "$apt/status"
	echo "deb [signed-by=$keyring] $(debian_mirror) $suite main" >"$apt/sources.list"
	cat >"$apt/apt.conf" <<-CONF
		Dir::State "$apt";
		Dir::State::status "$apt/status";
		Dir::Cache "$apt";
		Dir::Etc::SourceList "$apt/sources.list";
		Dir::Etc::SourceParts "$apt/empty";
		Dir::Etc::Preferences "$apt/status";
		Dir::Etc::PreferencesParts "$apt/empty";
		APT::Default-Release "";
		APT::Architectures "$(dpkg --print-architecture)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		#clear Acquire::IndexTargets::deb::DEP-11;
		#clear Acquire::IndexTargets::deb::CNF;
		#clear APT::Update;
	CONF
	apt-get -c "$apt/apt.conf" update -qq --error-on=any ||
		die "cannot read Debian $suite at $(debian_mirror); set DEBIAN_MIRROR, or upgrade debian-archive-keyring if a key is missing"
	apt-get -c "$apt/apt.conf" install -qq --download-only --no-install-recommends "${packages[@]}"
	printf '%s\0' "$apt"/archives/*.deb | xargs -0 -P "$(nproc)" -I{} dpkg-deb --extract {} "$work/root"
}

# relocate FILE: makes a program load its libraries from $dir/lib, and copies them there.
# It does nothing for a script or a static program.
relocate() {
	local loader library library_dirs
	loader=$(patchelf --print-interpreter "$1" 2>/dev/null) || return 0
	loader=$(find "$work/root" -type f -name "${loader##*/}" -print -quit)
	library_dirs=$(printf '%s:' "$work"/root/{usr/,}lib/*-linux-gnu*)
	for library in "$loader" $("$loader" --library-path "${library_dirs%:}" --list "$1" |
		grep -o "$work/root/[^ ]*"); do
		[ -e "$work/tool/lib/${library##*/}" ] || cp -L "$library" "$work/tool/lib/"
	done
	patchelf --set-interpreter "$dir/lib/${loader##*/}" "$1"
	# RPATH, unlike RUNPATH, also applies to the libraries that those libraries load.
	patchelf --force-rpath --set-rpath "$dir/lib" "$1"
}

assemble_git() {
	local file
	cp -a "$work/root/usr/lib/git-core" "$work/tool/lib/"
	cp --remove-destination "$work/root/usr/bin/git" "$work/tool/lib/git-core/git"
	for file in "$work"/tool/lib/git-core/*; do
		[ -L "$file" ] || [ -d "$file" ] || relocate "$file"
	done
	# Without --exec-path, git would run the machine's own git for its own subcommands.
	local exec_path=$dir/lib/git-core
	printf '#!/bin/sh\nexec %s/git --exec-path=%s "$@"\n' "$exec_path" "$exec_path" >"$work/tool/bin/git"
	chmod 755 "$work/tool/bin/git"
}

assemble_bubblewrap() {
	cp "$work/root/usr/bin/bwrap" "$work/tool/bin/"
	relocate "$work/tool/bin/bwrap"
}

assemble_engine() {
	local program file
	mkdir "$work/tool/libexec"
	for program in docker dockerd docker-proxy containerd containerd-shim-runc-v2 runc tini-static; do
		file=$(find "$work/root/usr" -type f -executable -name "$program" -not -path '*/share/*' -print -quit)
		[ -n "$file" ] || die "the packages of Debian $suite have no $program"
		cp "$file" "$work/tool/libexec/"
		relocate "$work/tool/libexec/$program"
	done
	mv "$work/tool/libexec/tini-static" "$work/tool/libexec/docker-init"
	mv "$work/tool/libexec/docker" "$work/tool/bin/"
}

install_tool() {
	umask 022
	mkdir -p $cache
	# The lock is needed because two checkouts may fetch the same tool at once.
	exec 9<$cache
	flock 9
	[ ! -d "$dir" ] || return 0
	log "Fetching $tool from Debian $suite into $dir"
	work=$(mktemp -d "$dir.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	chmod 755 "$work"
	mkdir -p "$work"/tool/{bin,lib}
	unpack_packages
	"assemble_${tool%%-*}"
	mv "$work/tool" "$dir"
}

if [ ! -d "$dir" ]; then
	command -v apt-get >/dev/null ||
		die "fetching $tool needs apt-get; ENGINE=own or ENGINE=installed uses your own engine and git"
	ensure_programs patchelf:patchelf
	[ -e $keyring ] || install_packages debian-archive-keyring
	if is_root; then
		install_tool </dev/null >&2
	else
		confirm_sudo "Unpack $tool from Debian $suite into $dir with sudo?"
		sudo env DEBIAN_MIRROR="${DEBIAN_MIRROR:-}" "$0" "$tool" >/dev/null
	fi
fi
echo "$dir/bin"
