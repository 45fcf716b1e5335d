package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// trustVersion is the format of a trust record.
const trustVersion = 1

// Trusted is the record that the user has read one version of a project's file.
type Trusted struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
}

// project is a checkout's file. A clone or a sandbox can write it, so what in
// it widens the sandbox counts only once the user has trusted this very content.
type project struct {
	file     *file
	values   map[string][]value
	widening []Entry
	// record is where its trust is kept.
	record string
}

// openProject compares limits with those of user, the values of the user's file.
func openProject(sources Sources, table []setting, user map[string][]value) (*project, error) {
	path, err := ProjectFilePath(sources.Checkout)
	if err != nil {
		return nil, err
	}
	p := &project{record: trustRecord(sources)}
	if p.file, err = openFile(Origin{ProjectFile, path}); err != nil {
		return nil, err
	}
	if p.values, _, err = p.file.values(table); err != nil {
		return nil, err
	}
	for _, s := range table {
		wide := slices.DeleteFunc(slices.Clone(p.values[s.key]), func(v value) bool { return !s.needsTrust(v, user[s.key], sources.Prompt) })
		if len(wide) > 0 {
			p.widening = append(p.widening, Entry{s.key, s.node(wide), p.file.origin})
		}
	}
	return p, nil
}

func trustRecord(sources Sources) string {
	return filepath.Join(sources.StateDir, "trust", sum([]byte(sources.Checkout))[:32]+".json")
}

func sum(content []byte) string {
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:])
}

func (p *project) trusted() Trusted {
	return Trusted{Version: trustVersion, Path: p.file.origin.Name, SHA256: sum(p.file.raw)}
}

func (p *project) requireTrust() error {
	if len(p.widening) == 0 {
		return nil
	}
	var stored Trusted
	if content, err := os.ReadFile(p.record); err == nil && json.Unmarshal(content, &stored) == nil && stored == p.trusted() {
		return nil
	}
	var keys []string
	for _, entry := range p.widening {
		keys = append(keys, entry.Key+" "+entry.Value.String())
	}
	state := "is not trusted"
	if stored.SHA256 != "" {
		state = "has changed since you trusted it"
	}
	return hint.New(
		fmt.Sprintf("%s %s, and it widens the sandbox: %s", p.file.origin, state, strings.Join(keys, ", ")),
		"read it, and if you agree, run `parallel-cc config trust` in that checkout")
}

// Trust records the present content of the project's file, and returns what
// that allows.
func Trust(sources Sources) (Trusted, []Entry, error) {
	sources.Prompt = true // the trust holds for later prompts too
	table := settings(sources.Providers)
	var user map[string][]value
	if own, err := openFile(Origin{UserFile, UserFilePath(sources.StateDir)}); err == nil {
		user, _, _ = own.values(table) // only the list of what is allowed depends on it
	}
	p, err := openProject(sources, table, user)
	if err != nil {
		return Trusted{}, nil, err
	}
	if p.file.raw == nil {
		return Trusted{}, nil, hint.New("there is no project file in "+sources.Checkout, "write .parallel-cc.json or .parallel-cc.yaml there first")
	}
	content, err := json.Marshal(p.trusted())
	if err == nil {
		err = fsutil.WriteAtomic(p.record, content, 0o600)
	}
	return p.trusted(), p.widening, err
}

// Revoke withdraws the trust in the project's file, and reports whether it had any.
func Revoke(sources Sources) (bool, error) {
	err := os.Remove(trustRecord(sources))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
