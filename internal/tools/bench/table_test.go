//go:build linux

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

func TestMissedTargetsAreMarkedAndReturned(t *testing.T) {
	t.Parallel()
	rows := []row{
		ratioRow("slow", 3*time.Second, 2*time.Second, 1.2),
		ratioRow("informative", 3*time.Second, time.Second, noTarget),
		memoryRow(64*mebibyte, 64),
		{name: "low rate", figure: 99, unit: " MiB/s", atLeast: 100},
	}
	var table strings.Builder
	Must(t, printTable(&table, rows))
	Contains(t, strings.Join(strings.Fields(table.String()), " "),
		"slow 3000 ms 2000 ms 1.50 at most 1.2: MISSED",
		"informative 3000 ms 1000 ms 3.00 none",
		"64.00 MiB at most 64 MiB low rate",
		"99.00 MiB/s at least 100 MiB/s: MISSED")
	Equal(t, "the error", fmt.Sprint(checkTargets(rows)), "missed: slow\nmissed: low rate")
}
