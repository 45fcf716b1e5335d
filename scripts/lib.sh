# shellcheck shell=bash
# Functions that the other scripts share. Source this file; do not run it.

# Programs such as dockerd and iptables are in sbin, which only root has on PATH.
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin

# log MESSAGE: prints to stderr, because the stdout of some scripts is their result.
log() { printf '%s\n' "$*" >&2; }

die() {
	log "error: $*"
	exit 1
}

is_root() { [ "$(id -u)" = 0 ]; }

# as_root COMMAND...: runs a command as root, with sudo if that is needed.
as_root() {
	if is_root; then
		"$@"
	else
		sudo "$@"
	fi
}

# confirm_sudo QUESTION: asks before a use of sudo, and exits unless the user agrees.
# Root is not asked, because it needs no sudo.
confirm_sudo() {
	is_root && return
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

# ensure_programs PROGRAM:PACKAGE...: installs the Debian package of each missing program.
ensure_programs() {
	local pair missing=()
	for pair; do
		command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	[ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

# install_packages PACKAGE...: installs Debian packages.
install_packages() {
	command -v apt-get >/dev/null || die "this system has no apt-get; install these yourself: $*"
	log "These Debian packages will be installed: $*"
	confirm_sudo "Install them with sudo?"
	# A temporary policy-rc.d stops the packages from starting their system-wide services.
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

# wait_for SECONDS COMMAND...: polls until the command succeeds, and fails after that many seconds.
wait_for() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 0.1
	done
}
