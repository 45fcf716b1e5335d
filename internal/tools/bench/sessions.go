//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// createKept makes a sandbox of this name, and returns its id.
func (r *rig) createKept(name string) (id provider.ID, kill func(), err error) {
	printed, err := r.sandboxRun("--keep", "--name", name, "--quiet").Output()
	return provider.ID(strings.TrimSpace(string(printed))), func() { _ = r.command(r.program, "sandbox", "kill", "--quiet", name).Run() }, err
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
	return []row{ratioRow("sandbox exec true, against docker exec", medians[0], medians[1], 1.2)}, nil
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
		store := session.StateDir{Path: filepath.Join(own.home, ".parallel-cc")}
		record, history := store.Session(id).ReadRecord(), filepath.Join(store.Path, "history")
		err = os.Mkdir(history, 0o700)
		for n := 1; n < count && err == nil; n++ {
			record.ID = provider.NewID()
			content, encodeErr := json.Marshal(record)
			err = errors.Join(encodeErr, os.WriteFile(filepath.Join(history, string(record.ID)+".json"), content, 0o600))
		}
		if err != nil {
			return nil, err
		}
		lists = append(lists, func() error {
			table, err := own.command(r.program, "sandbox", "list").Output()
			if lines := strings.Count(string(table), "\n"); err == nil && lines != count+1 {
				err = fmt.Errorf("the list of %d has %d lines", count, lines)
			}
			return err
		})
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
