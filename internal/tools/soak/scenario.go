//go:build linux

package main

import (
	"context"
	"slices"
)

// scenario is one way to use parallel-cc.
type scenario struct {
	name string
	// weight is the scenario's relative chance of being picked.
	weight int
	// run calls runWithFault at most once, and checks the outcome. An error means that the soak cannot continue.
	run func(context.Context, *trial) error
	// unsupported lists the faults that do not apply to the scenario.
	unsupported []fault
	// alwaysCopies means that the scenario cannot use a mounted workspace.
	alwaysCopies bool
}

func allScenarios() []scenario {
	poolFaults := []fault{faultKillPoolWorker}
	poolAndStreamFaults := []fault{faultKillPoolWorker, faultCloseStdout, faultCloseStderr}
	return []scenario{
		{name: "plain", weight: 46, run: runPlain, unsupported: poolFaults},
		{name: "keep", weight: 9, run: runKeep, unsupported: poolFaults},
		{name: "exec", weight: 16, run: runExec, unsupported: poolFaults},
		{name: "detached", weight: 12, run: runDetached, unsupported: poolAndStreamFaults},
		{name: "warm", weight: 8, run: runWarm, unsupported: []fault{faultKillByStage}},
		{name: "batch", weight: 7, run: runBatch, unsupported: poolFaults, alwaysCopies: true},
		{name: "agent", weight: 2, run: runAgent, unsupported: poolFaults},
	}
}

func findScenario(name string) (scenario, bool) {
	for _, s := range allScenarios() {
		if s.name == name {
			return s, true
		}
	}
	return scenario{}, false
}

func (s scenario) supports(f fault) bool {
	return !slices.Contains(s.unsupported, f)
}
