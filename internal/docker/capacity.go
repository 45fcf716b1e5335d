package docker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/provider"
)

// With less free space than this, the default image and a build may not fit.
const (
	minFreeBytes  = 2 << 30
	minFreeInodes = 100_000
)

// The names of the capacity checks.
const (
	freeDiskCheck   = "free disk"
	freeInodesCheck = "free inodes"
	freeMemoryCheck = "free memory"
)

const freeDiskHint = "free some space, for example with `docker system prune` or `parallel-cc sandbox prune --caches`"

// diskSpace describes a file system. totalInodes is zero if the file system has no fixed number of inodes.
type diskSpace struct{ freeBytes, freeInodes, totalInodes uint64 }

// capacityChecks reports the engine's free disk space, inodes and memory. No engine's API has these figures,
// so they are known only for an engine that runs on the host.
func capacityChecks(api *apiClient, info engineInfo, memoryLimit int64) []provider.Check {
	if !info.runsOnHost(api.machine, api.endpoint) {
		return unknownCapacity()
	}
	memory := memoryCheck(api.machine, memoryLimit)
	disk, err := statNearestDisk(info.DataDir)
	if err != nil {
		detail := fmt.Sprintf("unknown: cannot inspect %s: %v", info.DataDir, err)
		return []provider.Check{infoCheck(freeDiskCheck, detail), infoCheck(freeInodesCheck, detail), memory}
	}
	return []provider.Check{diskCheck(disk, info.DataDir), inodeCheck(disk), memory}
}

func unknownCapacity() []provider.Check {
	const detail = "unknown, because the engine runs on another machine or in a virtual machine"
	return []provider.Check{
		infoCheck(freeDiskCheck, detail),
		infoCheck(freeInodesCheck, detail),
		infoCheck(freeMemoryCheck, detail),
	}
}

// statNearestDisk is statDisk for dir or, if the user may not look there, for its nearest accessible parent.
func statNearestDisk(dir string) (diskSpace, error) {
	for {
		disk, err := statDisk(dir)
		parent := filepath.Dir(dir)
		if !errors.Is(err, fs.ErrPermission) || parent == dir {
			return disk, err
		}
		dir = parent
	}
}

func diskCheck(disk diskSpace, dataDir string) provider.Check {
	detail := units.BytesSize(float64(disk.freeBytes)) + " under " + dataDir
	if disk.freeBytes < minFreeBytes {
		return warnCheck(freeDiskCheck, detail, freeDiskHint)
	}
	return okCheck(freeDiskCheck, detail)
}

func inodeCheck(disk diskSpace) provider.Check {
	if disk.totalInodes == 0 {
		return okCheck(freeInodesCheck, "the file system has no inode limit")
	}
	detail := strconv.FormatUint(disk.freeInodes, 10)
	if disk.freeInodes < minFreeInodes {
		return warnCheck(freeInodesCheck, detail, freeDiskHint)
	}
	return okCheck(freeInodesCheck, detail)
}

func memoryCheck(m Machine, limit int64) provider.Check {
	available, err := availableMemory(m)
	if err != nil {
		return infoCheck(freeMemoryCheck, "unknown")
	}
	detail := units.BytesSize(float64(available)) + " available"
	if available < limit {
		return warnCheck(freeMemoryCheck, detail,
			"the sandbox's memory limit is higher than that; close other programs, or lower --memory")
	}
	return okCheck(freeMemoryCheck, detail)
}

// availableMemory returns the bytes of memory that the host could give to new processes.
func availableMemory(m Machine) (int64, error) {
	meminfo, err := os.ReadFile(filepath.Join(m.Root, "proc/meminfo"))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(meminfo), "MemAvailable:")
	var kibibytes int64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return 0, err
	}
	return kibibytes << 10, nil
}
