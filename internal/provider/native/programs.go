//go:build linux && (amd64 || arm64)

package native

import (
	"os/exec"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// untrustedDirs holds the host directories that a sandbox can write, and so can put programs and links in.
type untrustedDirs []string

// untrustedDirs returns the checkout and the source of each writable mount.
func (p *Provider) untrustedDirs(mounts []provider.Mount) untrustedDirs {
	dirs := []string{p.options.Checkout}
	for _, m := range mounts {
		if m.Writable {
			dirs = append(dirs, m.Source)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" || dir == "/" })
}

// contain reports whether a host path lies in one of the directories, or leads into one through links.
func (dirs untrustedDirs) contain(file string) bool {
	resolved, _ := fsutil.Resolve(file)
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, liesIn := fsutil.Within(dir, file)
		_, leadsInto := fsutil.Within(dir, resolved)
		return liesIn || leadsInto
	})
}

// findProgram searches PATH for a program to run on the host, and returns "" if there is none.
// It skips every place where a sandbox with these mounts could have put a program.
func (p *Provider) findProgram(name string, mounts []provider.Mount) string {
	untrusted := p.untrustedDirs(mounts)
	for _, dir := range filepath.SplitList(p.options.Env.Get("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(program) && !untrusted.contain(program) {
			return program
		}
	}
	return ""
}

func (p *Provider) findBubblewrap(mounts []provider.Mount) (string, error) {
	if program := p.findProgram("bwrap", mounts); program != "" {
		return program, nil
	}
	install := "sudo apt-get install bubblewrap"
	switch {
	case p.findProgram("dnf", mounts) != "":
		install = "sudo dnf install bubblewrap"
	case p.findProgram("pacman", mounts) != "":
		install = "sudo pacman -S bubblewrap"
	}
	return "", hint.New("bubblewrap is not installed: bwrap was not found in PATH", "run `"+install+"`")
}
