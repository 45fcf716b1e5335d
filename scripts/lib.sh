# shellcheck shell=bash
# Helpers shared by the set-up scripts. Source this file; do not run it.

PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin

say() { printf '%s\n' "$*" >&2; }

die() {
	say "error: $*"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# confirm QUESTION: root is not asked, since nothing is elevated for it.
confirm() {
	[ "$(id -u)" = 0 ] && return
	command -v sudo >/dev/null || die "this needs root, and sudo is not installed; run it as root"
	[ "${ASSUME_YES:-}" = 1 ] && return
	[ -t 0 ] || die "there is no terminal to ask on; set ASSUME_YES=1 to agree in advance"
	local answer
	read -r -p "$1 [y/N] " answer
	case $answer in
	[yY] | [yY][eE][sS]) ;;
	*) die "declined; nothing was changed" ;;
	esac
}

# need PROGRAM:PACKAGE...: installs the Debian package of each missing program.
need() {
	local pair missing=()
	for pair; do
		command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	[ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

install_packages() {
	command -v apt-get >/dev/null || die "this system has no apt-get; install these yourself: $*"
	say "These Debian packages will be installed: $*"
	confirm "Install them with sudo?"
	# policy-rc.d keeps the packages from starting their system-wide services.
	# shellcheck disable=SC2016
	as_root sh -ec '
		policy=/usr/sbin/policy-rc.d
		if [ ! -e $policy ]; then
			trap "rm -f $policy" EXIT
			trap "exit 1" HUP INT TERM
			printf "#!/bin/sh\nexit 101\n" >$policy
			chmod 755 $policy
		fi
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
	' sh "$@" </dev/null >&2
}

# wait_for SECONDS COMMAND...: polls until the command succeeds.
wait_for() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 0.1
	done
}
