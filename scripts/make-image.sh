#!/usr/bin/env bash
# make-image.sh NAME [PROGRAM...]: builds a small image without using a registry.
# The image holds busybox, and this machine's copy of each PROGRAM with its libraries.
# ONLY, if set, lists the busybox applets to link. By default all are linked.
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

# add_program FILE DESTINATION: copies a program and its shared libraries into the image.
add_program() {
	install -D -m 755 "$1" "$root$2"
	local library
	for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*' || true); do
		[ -e "$root$library" ] || install -D -m 755 "$library" "$root$library"
	done
}

# add_git copies the system's own git, because the one on PATH may be a wrapper from debian-tool.sh.
add_git() {
	local git exec_path script
	git=$(PATH=/usr/bin:$PATH command -v git)
	exec_path=$(env -u GIT_EXEC_PATH "$git" --exec-path)
	add_program "$git" /usr/bin/git
	mkdir -p "$root/usr/share/git-core/templates"
	for script in git-submodule git-sh-setup git-sh-i18n; do
		install -D "$exec_path/$script" "$root$exec_path/$script"
	done
}

add_program "$(command -v busybox)" /bin/busybox
for applet in ${ONLY:-$(busybox --list)}; do
	[ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"
done
ln -s /bin/env "$root/usr/bin/env"
for program; do
	if [ "$program" = git ]; then
		add_git
	else
		add_program "$(command -v "$program")" "/usr/bin/$program"
	fi
done

printf 'root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n' >"$root/etc/passwd"
printf 'root:x:0:\nnogroup:x:65534:\n' >"$root/etc/group"

tar -C "$root" --owner=0 --group=0 --numeric-owner -c . |
	docker import --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' --change 'CMD ["sh"]' - "$name" >/dev/null
