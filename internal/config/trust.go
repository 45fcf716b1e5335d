package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// trustVersion is the format version of a trust record.
const trustVersion = 1

// Trusted is the stored record that the user has approved one exact content of a project's file.
type Trusted struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
	// Repository is set for a linked worktree, so that the record still counts for the repository's other worktrees
	// once that one has been removed.
	Repository string `json:"repository,omitempty"`
}

// repository returns what fsutil.RepositoryOf returns for the checkout of the trusted file.
func (t Trusted) repository() string {
	if t.Repository != "" {
		return t.Repository
	}
	return fsutil.RepositoryOf(filepath.Dir(t.Path))
}

// hasSameContent reports whether two records describe the same file, in whichever checkout.
func (t Trusted) hasSameContent(other Trusted) bool {
	return t.Version == other.Version && t.SHA256 == other.SHA256 && filepath.Base(t.Path) == filepath.Base(other.Path)
}

// Trust records that the user trusts the project's file as it is now.
// It returns the record, and the entries of the file that needed trust.
func Trust(sources Sources) (Trusted, []Entry, error) {
	sources.Prompt = true // The record also covers later runs with a prompt.
	t := sources.Schema.bind(&Config{}, sources.Env)
	// A broken user file is ignored here, because it affects only which entries are listed.
	user, _ := readConfigFile(t, userFileOrigin(sources.StateDir))
	project, err := openProject(sources, t, user.values)
	if err != nil {
		return Trusted{}, nil, err
	}
	if !project.file.exists() {
		return Trusted{}, nil, hint.New("there is no project file in "+sources.Checkout,
			"create .parallel-cc.json or .parallel-cc.yaml in that directory first")
	}
	record := project.currentRecord()
	if repository := fsutil.RepositoryOf(sources.Checkout); repository != sources.Checkout {
		record.Repository = repository
	}
	content, err := json.Marshal(record)
	if err != nil {
		return Trusted{}, nil, err
	}
	if err := fsutil.WriteAtomic(project.recordPath, content, 0o600); err != nil {
		return Trusted{}, nil, err
	}
	return record, project.needTrust, nil
}

// Revoke removes the trust records of the project's file in every worktree of the repository, and reports whether
// there were any.
func Revoke(sources Sources) (bool, error) {
	own := trustRecordPath(sources)
	paths := slices.Collect(maps.Keys(repositoryRecords(filepath.Dir(own), sources.Checkout)))
	revoked := false
	for _, path := range append(paths, own) {
		err := os.Remove(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return revoked, err
		}
		revoked = revoked || err == nil
	}
	return revoked, nil
}

// repositoryRecords returns the trust records in dir that belong to a checkout's repository, by their paths.
func repositoryRecords(dir, checkout string) map[string]Trusted {
	repository := fsutil.RepositoryOf(checkout)
	records := map[string]Trusted{}
	entries, _ := os.ReadDir(dir) // Without the directory, nothing is trusted.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		record, err := readTrustRecord(path)
		if err == nil && filepath.Ext(path) == ".json" && record.repository() == repository {
			records[path] = record
		}
	}
	return records
}

// project is the config file in a checkout. A cloned repository or a sandbox can write that file,
// so values that widen the sandbox count only once the user has trusted its exact content.
type project struct {
	fileSettings
	// needTrust holds the values that count only if the file is trusted.
	needTrust  []Entry
	checkout   string
	recordPath string
}

// openProject reads the project's file. The values of the user's file are the baseline for the trust rules.
func openProject(sources Sources, t *table, user layer) (*project, error) {
	path, err := findProjectFile(sources.Checkout)
	if err != nil {
		return nil, err
	}
	settings, err := readConfigFile(t, Origin{Layer: ProjectFile, Name: path})
	if err != nil {
		return nil, err
	}
	p := &project{fileSettings: settings, checkout: sources.Checkout, recordPath: trustRecordPath(sources)}
	for _, s := range t.rows {
		if s.NeedsTrust == nil {
			continue
		}
		override := Override{Baseline: s.Default, Prompt: sources.Prompt}
		if chosen, ok := user.last(s.Key); ok {
			override.Baseline = chosen.Text
			override.UserChose = true
		}
		var needTrust []Value
		for _, v := range p.values[s.Key] {
			override.Project = v.Text
			if s.NeedsTrust(override) {
				needTrust = append(needTrust, v)
			}
		}
		if len(needTrust) > 0 {
			p.needTrust = append(p.needTrust, Entry{Key: s.Key, Value: s.toNode(needTrust), Origin: p.file.origin})
		}
	}
	return p, nil
}

// checkTrust returns an error if the file needs trust and no worktree of the repository has trusted its content.
func (p *project) checkTrust() error {
	if len(p.needTrust) == 0 {
		return nil
	}
	current := p.currentRecord()
	stored, err := readTrustRecord(p.recordPath)
	if err == nil && stored.Path == current.Path && stored.hasSameContent(current) {
		return nil
	}
	for _, record := range repositoryRecords(filepath.Dir(p.recordPath), p.checkout) {
		if record.hasSameContent(current) {
			return nil
		}
	}
	state := "is not trusted"
	if stored.SHA256 != "" {
		state = "has changed since you trusted it"
	}
	var entries []string
	for _, entry := range p.needTrust {
		entries = append(entries, entry.Key+" "+entry.Value.String())
	}
	return hint.New(
		fmt.Sprintf("%s %s, and these settings in it need your approval: %s",
			p.file.origin, state, strings.Join(entries, ", ")),
		"review the file, and then run `parallel-cc config trust` in "+filepath.Dir(p.file.origin.Name))
}

// currentRecord returns the record that would trust the file's present content.
func (p *project) currentRecord() Trusted {
	return Trusted{Version: trustVersion, Path: p.file.origin.Name, SHA256: sha256Hex(p.file.raw)}
}

func readTrustRecord(path string) (Trusted, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Trusted{}, err
	}
	var record Trusted
	err = json.Unmarshal(content, &record)
	return record, err
}

func trustRecordPath(sources Sources) string {
	return filepath.Join(sources.StateDir, "trust", sha256Hex([]byte(sources.Checkout))[:32]+".json")
}

func sha256Hex(content []byte) string {
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:])
}
