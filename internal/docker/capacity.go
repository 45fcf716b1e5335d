package docker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/provider"
)

// Below these, the default image and a build may not fit.
const (
	littleDisk = 2 << 30
	fewInodes  = 100_000
)

type room struct{ bytes, inodes, allInodes uint64 }

// capacityChecks reads this machine's figures, since no engine's API has them.
func (e *engine) capacityChecks(t traits, memoryLimit int64) []provider.Check {
	const remedy = "make room there, as with `docker system prune` and `parallel-cc sandbox prune --caches`"
	unknown := "unknown, since the engine is on another machine or in a virtual one"
	checks := []provider.Check{{Name: "free disk"}, {Name: "free inodes"}, {Name: "free memory"}}
	for i := range checks {
		checks[i].Status, checks[i].Detail = provider.Info, unknown
	}
	set := func(i int, enough bool, detail, remedy string) {
		if checks[i].Status, checks[i].Detail = provider.OK, detail; !enough {
			checks[i].Status, checks[i].Remedy = provider.Warn, remedy
		}
	}
	r, err := roomAt(t.dataDir)
	for dir := t.dataDir; errors.Is(err, fs.ErrPermission) && dir != filepath.Dir(dir); r, err = roomAt(dir) {
		dir = filepath.Dir(dir)
	}
	if !e.isHere(t) || err != nil {
		return checks
	}
	set(0, r.bytes >= littleDisk, units.BytesSize(float64(r.bytes))+" under "+t.dataDir, remedy)
	if set(1, r.inodes >= fewInodes, fmt.Sprint(r.inodes), remedy); r.allInodes == 0 {
		checks[1] = provider.Check{Name: checks[1].Name, Status: provider.OK, Detail: "its file system has no fixed number"}
	}
	var kibibytes int64
	info, _ := os.ReadFile(filepath.Join(e.machine.Root, "proc/meminfo"))
	_, line, _ := strings.Cut(string(info), "MemAvailable:")
	if _, err := fmt.Sscan(line, &kibibytes); err == nil {
		set(2, kibibytes<<10 >= memoryLimit, units.BytesSize(float64(kibibytes<<10))+" available", "a sandbox may take more than that; close something, or lower --memory")
	} else {
		checks[2].Detail = "unknown"
	}
	return checks
}
