package pool

import (
	"os"
	"path/filepath"
	"runtime"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// Pins are the host's files that a sandbox has mounted, or has mounted over. A
// mount stays with a file and not with its name, so a spare in which one has been
// replaced would show the old file, or lay open the new.
type Pins []pin

type pin struct {
	name string
	info os.FileInfo
	// held keeps a new file from getting this one's number.
	held *os.File
}

// Pin leaves out what is below own, which is the sandbox's alone.
func Pin(mounts []provider.Mount, own string) (pins Pins) {
	add := func(name string) {
		if _, isOwn := fsutil.Within(own, name); isOwn {
			return
		}
		p := pin{name: name}
		if p.info, _ = os.Lstat(name); p.info != nil && (p.info.IsDir() || p.info.Mode().IsRegular()) && runtime.GOOS != "windows" { // where it would forbid deletion
			p.held, _ = os.Open(name)
		}
		os.SameFile(p.info, p.info) // Windows looks the identity up on first use
		pins = append(pins, p)
	}
	for _, m := range mounts {
		if m.Source != "" {
			add(m.Source)
		}
		for _, under := range mounts {
			if name, below := fsutil.Below(under.Target, m.Target); below && name != "." && under.Source != "" {
				add(filepath.Join(under.Source, name))
			}
		}
	}
	return pins
}

// Replaced returns the name of one that is no longer the same file, or "".
func (pins Pins) Replaced() string {
	for _, p := range pins {
		if now, _ := os.Lstat(p.name); (now != nil || p.info != nil) && !os.SameFile(p.info, now) {
			return p.name
		}
	}
	return ""
}

// Release lets the files go.
func (pins Pins) Release() {
	for _, p := range pins {
		_ = p.held.Close()
	}
}
