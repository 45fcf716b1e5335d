package session

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
)

const portsPrefix = "ports-"

// NotePorts has Ports list these, for as long as this process lives and has not called drop.
func (s Store) NotePorts(id provider.ID, ports []forward.Port) (drop func()) {
	file := filepath.Join(s.sessionDir(id), portsPrefix+strconv.Itoa(os.Getpid()))
	content, _ := json.Marshal(ports)
	lock := flock.New(file + ".lock")
	_, _ = lock.Lock(), os.WriteFile(file, content, 0o600) // the ports work without the note
	return func() { _, _, _ = os.Remove(file), lock.Close(), os.Remove(lock.Path()) }
}

// Ports returns those that are forwarded now.
func (s Store) Ports(id provider.ID) (all []forward.Port) {
	entries, _ := os.ReadDir(s.sessionDir(id))
	for _, entry := range entries {
		file := filepath.Join(s.sessionDir(id), entry.Name())
		if strings.HasPrefix(entry.Name(), portsPrefix) && isLocked(file+".lock", (*flock.Flock).TryRLock) {
			var ports []forward.Port
			content, _ := os.ReadFile(file)
			_ = json.Unmarshal(content, &ports) // it may be half written
			all = append(all, ports...)
		}
	}
	return all
}
