#!/bin/sh
# A parallel-cc that fails each check of the soak, to show that each can fail:
#
#   make soak SOAKFLAGS='-program internal/soak/testdata/broken.sh -count 16 -patience 30s'
real=$(dirname "$0")/../../../bin/parallel-cc
number=${SOAK_RUN##*:}
label=--label=soak-run=$number
trap '' INT TERM HUP PIPE

# The numbers fit the plans of seed 1, and avoid the runs that are killed at once.
case $number in
sweep)
	"$real" "$@"
	[ "$2" = apply ] || echo "kept the run 00000000, whose work for $HOME waits"
	exit 1
	;;
3) exec sleep 600 ;;
4) exit 0 ;;
5)
	echo 'soak: done'
	exit 7
	;;
6) printf 'soak: committed %040d\n' 6 ;;
7) docker create "$label" parallel-cc-test:latest ;;
8) docker volume create "$label" && docker network create "$label" soak ;;
10) sleep 600 >/dev/null 2>&1 & ;;
11)
	mkdir -p "$PARALLEL_CC_HOME"
	touch "$TMPDIR/stray" "$PARALLEL_CC_HOME/stray" .git/stray.lock
	printf '%040d\n' 1 >.git/refs/heads/damaged
	;;
13)
	git update-ref refs/parallel-cc/13/heads/main HEAD
	echo "to take with: git no-such-verb refs/parallel-cc/13/heads/main" >&2
	;;
15) exit 3 ;;
16)
	printf 'soak: started\nsoak: committed %040d\n%s\nsoak: done\n' 16 "$(seq 20000)"
	exit 0
	;;
*) exec "$real" "$@" ;;
esac
exit 125
