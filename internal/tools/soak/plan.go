//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// plan is all that the seed decides of one run.
type plan struct {
	number   int
	scenario scenario
	copied   bool
	code     int
	fault    fault
	// The fault strikes once this fraction of the window's usual time has passed.
	window   window
	fraction float64
	// severity, from 1 to 4, is how many signals or broken connections there
	// are, how many seconds a stall takes, and how little room a disk has.
	severity int
	// overTCP puts the tunnel through the proxy too, and not only the requests.
	overTCP bool
	// variant picks one of a scenario's two forms.
	variant bool
}

// planner makes plans, within what the flags allow.
type planner struct {
	seed uint64
	// scenarios take turns, and fault is every run's, if they are set.
	scenarios []scenario
	fault     fault
}

func newPlanner(o options) (planner, error) {
	p := planner{seed: o.seed, fault: fault(o.fault)}
	if p.fault != "" && !slices.ContainsFunc(faultShares(), func(s faultShare) bool { return s.fault == p.fault }) {
		return p, fmt.Errorf("-fault: there is no %q; see docs/soak.md", o.fault)
	}
	for name := range strings.FieldsFuncSeq(o.scenarios, func(r rune) bool { return r == ',' }) {
		i := slices.IndexFunc(scenarios(), func(s scenario) bool { return s.name == name })
		if i < 0 {
			return p, fmt.Errorf("-scenario: there is no %q; see docs/soak.md", name)
		}
		if !scenarios()[i].admits(p.fault) {
			return p, fmt.Errorf("the fault %q has nothing to strike in the scenario %s", p.fault, name)
		}
		p.scenarios = append(p.scenarios, scenarios()[i])
	}
	return p, nil
}

func (p planner) plan(number int) plan {
	random := rand.New(rand.NewPCG(p.seed, uint64(number))) //nolint:gosec // it must be repeatable
	made := plan{number: number}
	made.scenario = p.pickScenario(random, number)
	made.copied = random.IntN(2) == 0 || made.scenario.alwaysCopy
	made.code = pick(random, []int{0, 0, 0, 1, 7, 42})
	made.fraction = random.Float64()
	made.severity = 1 + random.IntN(4)
	made.overTCP = random.IntN(2) == 0
	made.variant = random.IntN(2) == 0
	made.fault = p.pickFault(random, number, made.scenario)
	if made.fault == killByStage {
		made.window = pick(random, stages())
	} else {
		made.window = pick(random, phases())
	}
	return made
}

func (p planner) pickScenario(random *rand.Rand, number int) scenario {
	var weighted []scenario
	for _, s := range scenarios() {
		if s.admits(p.fault) {
			weighted = append(weighted, slices.Repeat([]scenario{s}, s.weight)...)
		}
	}
	picked := pick(random, weighted) // in any case, so that the flag changes no later choice
	if len(p.scenarios) > 0 {
		return p.scenarios[(number-1)%len(p.scenarios)]
	}
	return picked
}

func (p planner) pickFault(random *rand.Rand, number int, s scenario) fault {
	var weighted []fault
	for _, share := range faultShares() {
		if s.admits(share.fault) {
			weighted = append(weighted, slices.Repeat([]fault{share.fault}, share.weight)...)
		}
	}
	picked := pick(random, weighted)
	switch {
	case p.fault != "":
		return p.fault
	case number%200 == 50:
		return restart
	}
	return picked
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func (p plan) workspace() string {
	if p.copied {
		return "copy"
	}
	return "bind"
}

func (p plan) String() string {
	return fmt.Sprintf("%s, %s, exit %d, fault: %s x%d at %.0f%% of %s", p.scenario.name, p.workspace(), p.code, p.fault, p.severity, 100*p.fraction, p.window.name)
}
