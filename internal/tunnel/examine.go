package tunnel

import (
	"io/fs"
	"time"
)

// Examine asks the guest what it observes inside the sandbox. Each field requests one part of the Examination.
type Examine struct {
	// Paths are the files to describe in Examination.Files.
	Paths       []Raw       `json:"paths,omitempty"`
	Confinement bool        `json:"confinement,omitempty"`
	Mounts      *MountCheck `json:"mounts,omitempty"`
	Idle        bool        `json:"idle,omitempty"`
	// Packages is carried out before the reply is sent, and adds nothing to it.
	Packages *PackageSetup `json:"packages,omitempty"`
}

// Examination is the reply to Examine.
type Examination struct {
	// Files describes each requested path. The description of a missing path is the zero value.
	Files       []FileSummary `json:"files"`
	Confinement Confinement   `json:"confinement"`
	// Tunnels counts the tunnels that are open to the guest, including this one.
	Tunnels int `json:"tunnels"`
	// Mounts is nil if the guest is too old to check mounts.
	Mounts *MountReport `json:"mounts,omitempty"`
	// Idle is how long ago the workload's last process ended. It is zero if a process
	// is running, or if another tunnel has started one or is about to.
	Idle time.Duration `json:"idle,omitempty"`
}

// Confinement is what the kernel reports about the guest's privileges and limits.
// A limit is zero if it is not set, or if it cannot be seen from inside.
type Confinement struct {
	UID int `json:"uid"`
	// Capabilities is the bounding set.
	Capabilities    uint64 `json:"capabilities"`
	NoNewPrivileges bool   `json:"noNewPrivileges"`
	Seccomp         bool   `json:"seccomp"`
	// Interfaces names the network interfaces that are up, except loopback.
	Interfaces []string `json:"interfaces"`
	Memory     int64    `json:"memory"`
	CPUs       float64  `json:"cpus"`
	Pids       int64    `json:"pids"`
}

// FileSummary holds the attributes of a file that every kind of shared file system preserves.
type FileSummary struct {
	// Modified is in Unix seconds.
	Modified int64 `json:"modified"`
	// Size is zero unless the file is a regular file.
	Size int64 `json:"size"`
}

// SummarizeFile describes a file. The host and the guest both use it, so their results can be compared.
func SummarizeFile(info fs.FileInfo) FileSummary {
	file := FileSummary{Modified: info.ModTime().Unix()}
	if info.Mode().IsRegular() {
		file.Size = info.Size()
	}
	return file
}
