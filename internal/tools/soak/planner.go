//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The engine is restarted in trial number firstRestart, and then at every restartInterval trials.
const (
	firstRestart    = 50
	restartInterval = 200
)

// planner derives the plan of each trial from the seed and the trial's number.
//
// Results are compared across versions of parallel-cc, so a seed must keep giving the same plans. That depends on the
// order of the random draws here, and on the order and weights of the scenarios and faults.
type planner struct {
	seed uint64
	// scenarios, if not empty, are used in turn in place of a random scenario.
	scenarios []scenario
	// fault, if not empty, is used in every trial in place of a random fault.
	fault fault
}

func newPlanner(opts options) (planner, error) {
	p := planner{seed: opts.seed, fault: fault(opts.fault)}
	if p.fault != "" && !p.fault.isKnown() {
		return planner{}, fmt.Errorf("-fault: there is no %q; see docs/contributing/soak.md", opts.fault)
	}
	for name := range strings.SplitSeq(opts.scenarios, ",") {
		if name == "" {
			continue
		}
		s, found := findScenario(name)
		if !found {
			return planner{}, fmt.Errorf("-scenario: there is no %q; see docs/contributing/soak.md", name)
		}
		if !s.supports(p.fault) {
			return planner{}, fmt.Errorf("the fault %q does not apply to the scenario %s", p.fault, name)
		}
		p.scenarios = append(p.scenarios, s)
	}
	return p, nil
}

func (p planner) plan(number int) plan {
	random := rand.New(rand.NewPCG(p.seed, uint64(number))) //nolint:gosec // The plans must be repeatable.
	result := plan{number: number}
	result.scenario = p.pickScenario(random, number)
	result.copyWorkspace = random.IntN(2) == 0 || result.scenario.alwaysCopies
	result.exitCode = pick(random, []int{0, 0, 0, 1, 7, 42})
	result.fraction = random.Float64()
	result.severity = 1 + random.IntN(4)
	result.proxyOverTCP = random.IntN(2) == 0
	result.variant = random.IntN(2) == 0
	result.fault = p.pickFault(random, number, result.scenario)
	if result.fault == faultKillByStage {
		result.window = pick(random, startupStages())
	} else {
		result.window = pick(random, phases())
	}
	return result
}

func (p planner) pickScenario(random *rand.Rand, number int) scenario {
	var choices []scenario
	for _, s := range allScenarios() {
		if s.supports(p.fault) {
			choices = append(choices, slices.Repeat([]scenario{s}, s.weight)...)
		}
	}
	// The draw is made even if -scenario overrides it, so that the flag does not change the later draws.
	picked := pick(random, choices)
	if len(p.scenarios) > 0 {
		return p.scenarios[(number-1)%len(p.scenarios)]
	}
	return picked
}

func (p planner) pickFault(random *rand.Rand, number int, s scenario) fault {
	var choices []fault
	for _, f := range allFaults() {
		if s.supports(f.fault) {
			choices = append(choices, slices.Repeat([]fault{f.fault}, f.weight)...)
		}
	}
	// The draw is made even if it is overridden, so that the later draws do not change.
	picked := pick(random, choices)
	switch {
	case p.fault != "":
		return p.fault
	case number%restartInterval == firstRestart:
		return faultRestartEngine
	default:
		return picked
	}
}

func pick[T any](random *rand.Rand, choices []T) T {
	return choices[random.IntN(len(choices))]
}
