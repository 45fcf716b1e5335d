//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// createKept creates a kept sandbox with a name, and returns its id and a function that removes it.
func (r *rig) createKept(name string) (id provider.ID, kill func(), err error) {
	printed, err := r.sandboxRun("--keep", "--name", name, "--quiet").Output()
	if err != nil {
		return "", nil, err
	}
	kill = func() { _ = r.command(r.program, "sandbox", "kill", "--quiet", name).Run() }
	return provider.ID(strings.TrimSpace(string(printed))), kill, nil
}

func measureExec(r *rig) ([]row, error) {
	id, kill, err := r.createKept("bench")
	if err != nil {
		return nil, err
	}
	defer kill()
	medians, err := compareTimes(61,
		func() error { return r.run(r.command(r.program, "sandbox", "exec", "bench", "--", "true")) },
		func() error { return r.run(r.command("docker", "exec", "parallel-cc-"+string(id), "true")) })
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("sandbox exec true, against docker exec", medians[0], medians[1], 0.3)}, nil
}

// measureList lists one real sandbox, among copies of its record as finished runs.
func measureList(r *rig) ([]row, error) {
	var lists []func() error
	for _, count := range []int{1000, 10} {
		own := *r
		own.home = filepath.Join(r.home, fmt.Sprint("list-", count))
		id, kill, err := own.createKept("listed")
		if err != nil {
			return nil, err
		}
		defer kill()
		if err := own.fillHistory(id, count-1); err != nil {
			return nil, err
		}
		lists = append(lists, func() error { return own.listSessions(count) })
	}
	medians, err := compareTimes(41, lists...)
	if err != nil {
		return nil, err
	}
	return []row{{
		name: "sandbox list of 1,000, against 10", ours: milliseconds(medians[0]), peer: milliseconds(medians[1]),
		figure: medians[0].Seconds() / medians[1].Seconds(), atMost: 5,
	}}, nil
}

// fillHistory adds copies of a session's record to the history, each with a new id.
func (r *rig) fillHistory(id provider.ID, copies int) error {
	state := session.StateDir{Path: filepath.Join(r.home, ".parallel-cc")}
	record := state.Session(id).ReadRecord()
	history := filepath.Join(state.Path, "history")
	if err := os.Mkdir(history, 0o700); err != nil {
		return err
	}
	for range copies {
		record.ID = provider.NewID()
		content, err := json.Marshal(record)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(history, string(record.ID)+".json"), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// listSessions runs `sandbox list`, and checks that it shows count sessions below its header.
func (r *rig) listSessions(count int) error {
	table, err := r.command(r.program, "sandbox", "list").Output()
	if err != nil {
		return err
	}
	if lines := strings.Count(string(table), "\n"); lines != count+1 {
		return fmt.Errorf("the list of %d has %d lines", count, lines)
	}
	return nil
}
