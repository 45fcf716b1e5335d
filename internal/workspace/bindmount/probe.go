package bindmount

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// maxProbeFiles limits the entries of the checkout that a Probe compares.
const maxProbeFiles = 16

// Probe tests whether a sandbox has the real checkout, by comparing a few entries on both sides. An engine in a virtual
// machine may instead mount a directory of its own that merely has the same path.
type Probe struct {
	// Paths are the paths in the sandbox that the guest must describe.
	Paths []tunnel.Raw
	// want describes the same entries on the host.
	want []tunnel.FileSummary
}

// NewProbe picks entries of the checkout. It avoids mountTargets, because an engine creates mount points in any
// directory that it mounts.
func NewProbe(checkout string, mountTargets []string) Probe {
	names := slices.DeleteFunc(firstEntries(checkout), func(name string) bool {
		return slices.Contains(mountTargets, path.Join(provider.WorkspaceDir, name))
	})
	if len(names) == 0 {
		names = []string{"."}
	}
	var probe Probe
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(checkout, name)); err == nil {
			probe.Paths = append(probe.Paths, tunnel.Raw(path.Join(provider.WorkspaceDir, name)))
			probe.want = append(probe.want, tunnel.SummarizeFile(info))
		}
	}
	return probe
}

func firstEntries(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(maxProbeFiles)
	return names
}

// Matches reports whether the guest's description of Paths agrees with the host. One matching entry is enough, because
// the user may be changing the others.
func (p Probe) Matches(seen []tunnel.FileSummary) bool {
	for i, file := range p.want {
		if i < len(seen) && seen[i] == file {
			return true
		}
	}
	return false
}
