//go:build linux

package main

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestInitAndTheShimSurviveSignals(t *testing.T) {
	t.Parallel()
	// KILL and STOP cannot be caught, and Go leaves 32 to 34 to the C library.
	const script = `
		init=$(cut -d' ' -f4 /proc/$PPID/stat)
		for signal in $(seq 64); do
			case $signal in 9 | 19 | 32 | 33 | 34) continue ;; esac
			kill -$signal $init $PPID || exit
		done
		sleep 0.1
		cut -d' ' -f3 /proc/$init/stat /proc/$PPID/stat | grep '[TZ]'
		test "$(cut -d' ' -f4 /proc/$$/stat)" = $PPID`
	var stdout Buffer
	command := shell(script)
	command.Stdout = &stdout
	exit, err := startInit(t).Execute(t.Context(), command)
	Must(t, err)
	Equal(t, "the output", stdout.String(), "")
	Equal(t, "the exit code", exit.Code, 0)
}
