#!/bin/sh
# job.sh NAME EXIT-CODE COMMIT-ATTEMPTS: the command that every sandbox of the soak runs.
#
# It writes one file, commits another, prints 100 kB and exits with EXIT-CODE. It
# records each step that succeeded in a journal on a separate mount. So the soak
# knows what the job did, even if parallel-cc is killed before it can report that.
name=$1
exit_code=$2
attempts_left=$3

record() { echo "$*" >>"/soak/journals/$name"; }

# print_both writes to stdout and to stderr, so that the job notices whichever the fault closes.
print_both() {
	echo "soak: $1"
	echo "soak: $1" >&2
}

# The code is exitCannotWrite in job.go.
exit_cannot_write() {
	record exited 99
	exit 99
}

write_file() {
	{ echo "$1" && seq 5000; } >"$1" || exit_cannot_write
	record wrote "$1"
}

commit_file() {
	git add "$1" || return
	summary=$(git -c core.abbrev=40 commit -m "$name" -- "$1") || return
	# The id is taken from "[BRANCH ID] MESSAGE", because another job may already have moved HEAD.
	branch_and_id=${summary%%]*}
	record committed "${branch_and_id##* }"
}

record started
print_both started
write_file "plain-$name"
write_file "tracked-$name"
until commit_file "tracked-$name"; do
	attempts_left=$((attempts_left - 1))
	[ "$attempts_left" -gt 0 ] || exit_cannot_write
	sleep 0.2
done
print_both committed
seq 20000
sleep 0.1
print_both 'done'
record exited "$exit_code"
exit "$exit_code"
