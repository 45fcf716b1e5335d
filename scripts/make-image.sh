#!/usr/bin/env bash
# make-image.sh NAME [PROGRAM...]: imports a small image without any registry.
# It holds busybox, and each PROGRAM of this machine with the libraries it loads.
# ONLY, if set, lists the programs of busybox that it is to have.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

name=$1
shift
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
umask 022
chmod 755 "$root"
mkdir -p "$root"/{bin,etc,root,tmp,usr/bin}
chmod 1777 "$root/tmp"

# add FILE DESTINATION
add() {
	install -D -m 755 "$1" "$root$2"
	local library
	for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*' || true); do
		[ -e "$root$library" ] || install -D -m 755 "$library" "$root$library"
	done
}

# The system's own git, since the one on PATH may be a script of debian-tool.sh.
add_git() {
	local git programs script
	git=$(PATH=/usr/bin:$PATH command -v git)
	programs=$(env -u GIT_EXEC_PATH "$git" --exec-path)
	add "$git" /usr/bin/git
	mkdir -p "$root/usr/share/git-core/templates"
	for script in git-submodule git-sh-setup git-sh-i18n; do
		install -D "$programs/$script" "$root$programs/$script"
	done
}

add "$(command -v busybox)" /bin/busybox
for applet in ${ONLY:-$(busybox --list)}; do
	[ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"
done
ln -s /bin/env "$root/usr/bin/env"
for program; do
	if [ "$program" = git ]; then
		add_git
	else
		add "$(command -v "$program")" "/usr/bin/$program"
	fi
done

printf 'root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n' >"$root/etc/passwd"
printf 'root:x:0:\nnogroup:x:65534:\n' >"$root/etc/group"

tar -C "$root" --owner=0 --group=0 --numeric-owner -c . |
	docker import --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' --change 'CMD ["sh"]' - "$name" >/dev/null
