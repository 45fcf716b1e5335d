package session

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"parallel-cc/internal/forward"
)

// portsPrefix starts the name of the file in which a process lists the ports that it forwards.
const portsPrefix = "ports-"

// RegisterPorts makes Ports list these ports, until unregister is called or this process ends. Failures are ignored,
// because the ports work whether or not they are listed.
func (d Dir) RegisterPorts(ports []forward.Port) (unregister func()) {
	file := d.file(portsPrefix + strconv.Itoa(os.Getpid()))
	content, _ := json.Marshal(ports)
	lock := flock.New(file + ".lock")
	_ = lock.Lock()
	_ = os.WriteFile(file, content, 0o600)
	return func() {
		_ = os.Remove(file)
		_ = lock.Close()
		_ = os.Remove(lock.Path())
	}
}

// Ports returns the sandbox's ports that any process forwards now.
func (d Dir) Ports() []forward.Port {
	var all []forward.Port
	entries, _ := os.ReadDir(d.Path())
	for _, entry := range entries {
		file := d.file(entry.Name())
		if !strings.HasPrefix(entry.Name(), portsPrefix) || !isLockedExclusively(file+".lock") {
			continue
		}
		var ports []forward.Port
		content, _ := os.ReadFile(file)
		_ = json.Unmarshal(content, &ports) // The file may be half written.
		all = append(all, ports...)
	}
	return all
}
