//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// shortRecipes is a makefile of 40 recipes that do next to nothing, each behind the wrapper $(RUN).
const shortRecipes = `TARGETS := $(addprefix target-,$(shell seq 40))
.PHONY: all $(TARGETS)
all: $(TARGETS)
$(TARGETS):
	@$(RUN) true
`

// measureParallelMake compares `make -j4` whose recipes use --warm with the same whose recipes use `docker run`. The
// first make finds no pool. A repeated one finds the pool that the one before has left.
func measureParallelMake(r *rig) (rows []row, err error) {
	defer func() { err = errors.Join(err, killWarmSandboxes(r)) }()
	makefile := filepath.Join(r.home, "recipes.mk")
	if err := os.WriteFile(makefile, []byte(shortRecipes), 0o600); err != nil {
		return nil, err
	}
	makeWith := func(wrapper string) func() error {
		return func() error { return r.run(r.command("make", "-j4", "-f", makefile, "RUN="+wrapper)) }
	}
	ours := makeWith("'" + r.program + "' sandbox-run --provider docker --warm 5m --")
	peer := timedOnSettledPool(r, makeWith("docker run --rm --network none "+image))
	withoutPool := func() (time.Duration, error) {
		if err := killWarmSandboxes(r); err != nil {
			return 0, err
		}
		return timed(ours)()
	}

	first, err := compareSamplers(3, withoutPool, peer)
	if err != nil {
		return nil, err
	}
	repeated, err := compareSamplers(5, timedOnSettledPool(r, ours), peer)
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("make -j4 of 40 recipes with --warm, repeated", repeated[0], repeated[1], 0.6),
		ratioRow("the same, the first time", first[0], first[1], noTarget),
	}, nil
}
