//go:build linux

package main

import (
	"context"
	"slices"
)

// scenario is one way to use the program.
type scenario struct {
	name   string
	weight int
	run    func(context.Context, *trial) error
	// except lists the faults that have nothing to strike in it.
	except     []fault
	alwaysCopy bool
}

func scenarios() []scenario {
	noSpare := []fault{killSpare}
	return []scenario{
		{name: "plain", weight: 46, run: runPlain, except: noSpare},
		{name: "keep", weight: 9, run: runKeep, except: noSpare},
		{name: "exec", weight: 16, run: runExec, except: noSpare},
		{name: "detached", weight: 12, run: runDetached, except: []fault{killSpare, closeStdout, closeStderr}},
		{name: "warm", weight: 8, run: runWarm, except: []fault{killByStage}},
		{name: "batch", weight: 7, run: runBatch, except: noSpare, alwaysCopy: true},
		{name: "agent", weight: 2, run: runAgent, except: noSpare},
	}
}

func (s scenario) admits(f fault) bool { return !slices.Contains(s.except, f) }
