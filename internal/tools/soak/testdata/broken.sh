#!/bin/sh
# A wrapper around parallel-cc that misbehaves on purpose, to show that every check
# of the soak can fail. It chooses what to do by the run's number. So it needs the
# command in docs/contributing/soak.md, which makes the seven scenarios take turns.
real=$(dirname "$(readlink -f "$0")")/../../../../bin/parallel-cc
# LOGNAME is "DIRECTORY:NUMBER:" in a run, and "DIRECTORY:audit:" in the audit.
number=${LOGNAME%:}
number=${number##*:}
label=--label=soak-run=$number

case "$number $*" in
# The audit's commands fail.
"audit sandbox prune")
	"$real" "$@"
	exit 1
	;;
"audit sandbox apply"*) exit 1 ;;

# Plain runs that hang, do nothing, exit with a wrong code, lose their output, or leave things behind.
"1 "*) exec sleep 600 ;;
"8 "*) exit 0 ;;
"15 "*) exit 3 ;;
"22 "*) exec "$real" "$@" >/dev/null ;;
"29 "*)
	docker create "$label" parallel-cc-test:latest >&2
	docker volume create "$label" >&2
	docker network create "$label" soak >&2
	sleep 600 >/dev/null 2>&1 &
	mkdir -p "$PARALLEL_CC_HOME/spares"
	touch "$TMPDIR/stray" "$PARALLEL_CC_HOME/spares/stray.lock" .git/stray.lock
	git update-ref refs/parallel-cc/29/heads/main HEAD
	echo "to apply them, run \`git no-such-verb refs/parallel-cc/29/heads/main\`" >&2
	;;

# Kills of a kept sandbox that lose a file and unstage another, lose the commits, or damage a ref.
"2 sandbox kill"*)
	"$real" "$@"
	git rm -q --cached tracked-2z
	exec rm plain-2z
	;;
"3 sandbox kill"*)
	"$real" "$@"
	git for-each-ref --format='delete %(refname)' refs/parallel-cc | git update-ref --stdin
	exec git update-ref refs/heads/main "$(git rev-list --max-parents=0 HEAD)"
	;;
"9 sandbox kill"*)
	"$real" "$@"
	printf '%040d\n' 1 >.git/refs/heads/damaged
	exit
	;;

# An exec, a detached run, a warm run, a batch and an agent that report success without doing anything.
"10 sandbox exec"* | "4 sandbox-run"* | "5 sandbox-run"* | "7 sandbox-run"*) exit 0 ;;
"6 sandbox-run"*) exec echo '{"success": true}' ;;
esac
exec "$real" "$@"
