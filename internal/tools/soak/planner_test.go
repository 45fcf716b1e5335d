//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// If this test fails, results of the soak can no longer be compared with earlier results for the same seed.
func TestASeedAlwaysGivesTheSamePlans(t *testing.T) {
	t.Parallel()
	const seed = 1
	p, err := newPlanner(options{seed: seed})
	Must(t, err)
	for number, want := range map[int]string{
		2:  "detached, copy, exit 7, fault: KILL by stage x1 at 43% of creating",
		3:  "exec, bind, exit 42, fault: full checkout x3 at 35% of tear-down",
		50: "keep, bind, exit 7, fault: engine restart x2 at 33% of tear-down",
	} {
		Equal(t, fmt.Sprint("plan ", number), p.plan(number).String(), want)
	}

	digest := sha256.New()
	for number := 1; number <= 3000; number++ {
		plan := p.plan(number)
		fmt.Fprintln(digest, seed, number, plan, plan.fraction, plan.proxyOverTCP, plan.variant)
	}
	Equal(t, "the digest of 3,000 plans", fmt.Sprintf("%x", digest.Sum(nil)),
		"e61575dc72bee86cefa7173744466dc2fa8c1e16cbfe14bdb8428e9976486d6c")
}

func TestNamedScenariosTakeTurns(t *testing.T) {
	t.Parallel()
	p, err := newPlanner(options{scenarios: "exec,batch", fault: "KILL"})
	Must(t, err)
	for i, want := range []string{"exec", "batch", "exec"} {
		plan := p.plan(i + 1)
		Equal(t, "the scenario", plan.scenario.name, want)
		Equal(t, "the fault", plan.fault, faultKill)
	}
}

func TestImpossibleChoicesAreRefused(t *testing.T) {
	t.Parallel()
	for want, opts := range map[string]options{
		`-fault: there is no "flood"`:             {fault: "flood"},
		`-scenario: there is no "fancy"`:          {scenarios: "plain,fancy"},
		"does not apply to the scenario detached": {scenarios: "detached", fault: "closed stdout"},
	} {
		_, err := newPlanner(opts)
		Contains(t, fmt.Sprint(err), want)
	}
}
