#!/bin/sh
# job.sh NAME CODE TRIES: what every sandbox of the soak runs.
#
# It writes one file, commits another, prints 100 kB and exits with CODE. It
# notes each step that succeeded in a journal on a mount of its own, so the soak
# knows what it did even when the program under test can no longer pass that on.
name=$1 code=$2 tries=$3

note() { echo "$*" >>"/soak/journals/$name"; }

# To both streams, since either may be closed.
say() {
	echo "soak: $1"
	echo "soak: $1" >&2
}

give_up() {
	note exited 99
	exit 99
}

write() {
	{ echo "$1" && seq 5000; } >"$1" || give_up
	note wrote "$1"
}

# The id is from git's summary, because HEAD may be another command's by now.
commit() {
	git add "$1" && summary=$(git -c core.abbrev=40 commit -m "$name" -- "$1") || return
	id=${summary%%]*}
	note committed "${id##* }"
}

note started
say started
write "plain-$name"
write "tracked-$name"
until commit "tracked-$name"; do
	tries=$((tries - 1))
	[ "$tries" -gt 0 ] || give_up
	sleep 0.2
done
say committed
seq 20000
sleep 0.1
say 'done'
note exited "$code"
exit "$code"
