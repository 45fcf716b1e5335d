package makeflags

import (
	"fmt"
	"os"
	"strings"

	"parallel-cc/internal/hostenv"
)

// readAncestor reads the environment only of a make or a shell.
func readAncestor(pid int) (ancestor, bool) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return ancestor{}, false
	}
	var found ancestor
	for line := range strings.Lines(string(status)) {
		if name, ok := strings.CutPrefix(line, "Name:"); ok {
			found.name = strings.TrimSpace(name)
		}
		if parent, ok := strings.CutPrefix(line, "PPid:"); ok {
			_, _ = fmt.Sscan(parent, &found.parent) // Without a parent, the search ends here.
		}
	}
	if !isMake(found.name) && !isShell(found.name) {
		return found, true
	}
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	found.env = hostenv.New(strings.Split(string(environ), "\x00"))
	return found, err == nil && len(environ) > 0
}
