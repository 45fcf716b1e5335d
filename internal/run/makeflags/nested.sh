#!/bin/sh
# This script takes the place of sandbox-run and parallel-cc inside a sandbox.
# It runs the command in the same sandbox, because a sandbox cannot start another.

refuse() {
	echo "parallel-cc: error: $1 cannot be used inside a sandbox" >&2
	echo "hint: run this part on the host; in a Makefile, give its target \`private SHELL := /bin/sh\`" >&2
	exit 125
}

# strip_prefixes prints a .ONESHELL recipe without the @, - and + that start its lines.
strip_prefixes() {
	continued=
	printf '%s\n' "$1" | while IFS= read -r line; do
		[ -n "$continued" ] || line=${line#"${line%%[!-+@ 	]*}"}
		printf '%s\n' "$line"
		ending=${line##*[!\\]}
		continued=
		[ $((${#ending} % 2)) = 0 ] || continued=yes
	done
}

# is_ignored_switch succeeds for a flag that takes no value, and that changes nothing in a running sandbox.
is_ignored_switch() {
	case $1 in
	--read-only | --no-cache | --no-stdin | -n | --quiet | -q | --verbose | --ci | --confirm-ssh-key | \
		--allow-server-tools | --rm | --init | --interactive | -i | -t | -it | -ti) return 0 ;;
	esac
	return 1
}

# is_only_a_script succeeds for a file that could not be started as a program by that name.
is_only_a_script() {
	[ -f "$1" ] || return 1
	case $1 in
	*/*) [ ! -x "$1" ] ;;
	*) ! command -v "$1" >/dev/null ;;
	esac
}

needs_id=
if [ "${0##*/}" = parallel-cc ] || [ "${1-}" = sandbox-run ] || [ "${1-}" = sandbox ]; then
	[ "${1-}" != sandbox ] || shift
	case ${1-} in
	sandbox-run | run) shift ;;
	exec | sandbox-exec) needs_id=yes && shift ;;
	*) refuse "the command \"${1-}\"" ;;
	esac
fi

program=
options=
has_line=
while [ $# -gt 0 ]; do
	flag=$1
	if is_ignored_switch "$flag"; then
		shift
		continue
	fi
	case $flag in
	--) shift && break ;;
	--*=*)
		shift
		set -- "${flag%%=*}" "${flag#*=}" "$@"
		if is_ignored_switch "$1"; then shift 2; fi
		continue
		;;
	-[mpw]?*)
		shift
		set -- "${flag%"${flag#??}"}" "${flag#??}" "$@"
		continue
		;;
	-e | -l | -u | -v)
		# These are the shell's options unless a value follows.
		case $#:$has_line:${2-} in 2:yes:* | *:*:[-+]*) options="$options $flag" && shift && continue ;; esac
		;;
	esac
	case $flag in
	-e | --env) case $2 in *=*) export "${2?}" ;; esac && shift ;;
	-e[A-Z_]*=*) export "${flag#-e}" ;;
	-e[A-Z_][A-Z_0-9*]*) ;;
	-w | --workdir) cd "$2" || exit 125 && shift ;;
	--entrypoint) program=$2 && shift ;;
	--session-id) needs_id= && shift ;;
	--shell) has_line=yes ;;
	--login | --noprofile | --norc | --posix) options="$flag $options" ;;
	# These flags describe a sandbox, and the one that is running stays as it is.
	--image | --docker-image | --provider | --pull | --runtime | --use-template | --warm | --label | -l | --tty | \
		--context | --kube-context | --namespace | --kube-namespace | --runtime-class | --kube-runtime-class | \
		--template | --e2b-template | --allow-host | --network | --docker-network | --net | --publish | -p | \
		--env-file | --mount | --hide | --show | --workspace | --workspace-path | \
		--timeout | --memory | -m | --cpus | --pids | --pids-limit | --shm-size | --user | -u | --container | \
		--agent | --model | --auth-method | --budget | \
		--npm-registry | --npm-token | --registry-settings | --ssh-key | --git-user | --git-email) shift ;;
	[-+]*[!abceflnquvxBCEToO]*) refuse "$flag" ;;
	[-+]?*)
		case $flag in *c*) has_line=yes ;; esac
		letters=$flag
		while :; do
			case $letters in *[cnq]*) letters=${letters%%[cnq]*}${letters#*[cnq]} ;; *) break ;; esac
		done
		[ ${#letters} = 1 ] || options="$options $letters"
		case $flag in *[oO]) options="$options $2" && shift ;; esac
		;;
	*)
		[ -n "$needs_id" ] || break
		needs_id=
		;;
	esac
	shift
done

[ $# -gt 0 ] || refuse "an interactive shell"
if [ -z "$has_line" ]; then
	# Makefiles write $(SHELL) SCRIPT for a script that need not be executable, or be on PATH.
	if [ -z "$program" ] && [ -n "${MAKELEVEL-}" ] && is_only_a_script "$1"; then
		program=$(command -v bash) || program="sh"
	fi
	exec ${program:+"$program"} "$@"
fi
line=$1
shift
parent=
read -r parent 2>/dev/null <"/proc/$PPID/comm"
[ -n "$program" ] || program=$(command -v bash) || program="sh"
case ${program##*/} in
sh | bash | dash | ksh | rksh | zsh | ash)
	case $parent:$line in
	*make:*'
'*) line=$(strip_prefixes "$line") ;;
	esac
	;;
esac
# The options are split into words on purpose.
# shellcheck disable=SC2086
exec "$program" $options -c "$line" "$@"
