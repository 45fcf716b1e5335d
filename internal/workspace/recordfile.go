package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/bindmount"
	"parallel-cc/internal/workspace/gitscan"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/protect"
)

// recordVersion is the format version of workspace.json, and of the directory that holds the file.
const recordVersion = 1

// recordJSON is the format of workspace.json. Record and the types of its fields document the values.
type recordJSON struct {
	Version        int                 `json:"version"`
	Checkout       string              `json:"checkout"`
	Copy           bool                `json:"copy"`
	NoApply        bool                `json:"noApply,omitempty"`
	Started        time.Time           `json:"started"`
	Repos          []*gitsync.Repo     `json:"repos"`
	ProtectedFiles protect.Files       `json:"guards,omitempty"`
	Skip           []string            `json:"skip,omitempty"`
	Forbidden      []string            `json:"forbidden,omitempty"`
	Sandbox        SandboxInfo         `json:"sandbox"`
	Rules          Rules               `json:"rules,omitzero"`
	Rounds         int                 `json:"rounds,omitempty"`
	Behind         bool                `json:"behind,omitempty"`
	ConfigStamp    protect.ConfigStamp `json:"gitSettings,omitempty"`
	Waiting        bool                `json:"waiting,omitempty"`
	Origin         origin              `json:"origin,omitzero"`
	Mounts         bindmount.Table     `json:"mounts,omitempty"`
	OwnFiles       []ownFile           `json:"ownFiles,omitempty"`
}

// Save stores the record, which makes the sandbox's changes recoverable. The first Save must precede the first command.
func (r *Record) Save() error {
	content, err := json.Marshal(recordJSON{
		Version:        recordVersion,
		Checkout:       r.Checkout,
		Copy:           r.Copy,
		NoApply:        r.NoApply,
		Started:        r.Started,
		Repos:          r.Repos,
		ProtectedFiles: r.protection.files,
		Skip:           r.excluded.skip,
		Forbidden:      r.excluded.forbidden,
		Sandbox:        r.Sandbox,
		Rules:          r.Rules,
		Rounds:         r.Status.rounds,
		Behind:         r.Status.LeftInSandbox,
		ConfigStamp:    r.protection.stamp,
		Waiting:        r.Status.AwaitsUser,
		Origin:         r.origin,
		Mounts:         r.Mounts,
		OwnFiles:       r.visibility.ownFiles,
	})
	if err != nil {
		return err
	}
	// Waiting for the disk would slow down a short run, so only a workspace that may be long-lived does.
	if r.Copy || (len(r.Repos) > 0 && r.Repos[0].PinRefPrefix != "") {
		return fsutil.WriteAtomic(r.storage.recordFile(), content, 0o600)
	}
	return fsutil.WriteVolatile(r.storage.recordFile(), content, 0o600)
}

// LoadRecord returns the record that was saved in dir. If there is none it returns nil, which means that no command
// has run.
func LoadRecord(dir string) (*Record, error) {
	file := storage(dir).recordFile()
	stored, err := readRecordJSON(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	r := &Record{
		Checkout:   stored.Checkout,
		Copy:       stored.Copy,
		NoApply:    stored.NoApply,
		Started:    stored.Started,
		Repos:      stored.Repos,
		Sandbox:    stored.Sandbox,
		Rules:      stored.Rules,
		Mounts:     stored.Mounts,
		Status:     Status{AwaitsUser: stored.Waiting, LeftInSandbox: stored.Behind, rounds: stored.Rounds},
		storage:    storage(dir),
		origin:     stored.Origin,
		excluded:   excludedPaths{skip: stored.Skip, forbidden: stored.Forbidden},
		protection: protection{files: stored.ProtectedFiles, stamp: stored.ConfigStamp},
		visibility: visibility{ownFiles: stored.OwnFiles},
		gitDirs:    &gitscan.Index{},
	}
	for i, repo := range r.Repos {
		repo.Dir = r.storage.repoDir(i)
	}
	if !r.Copy && r.Mounts == nil {
		r.Mounts = inferMounts(r)
	}
	return r, nil
}

func readRecordJSON(file string) (recordJSON, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return recordJSON{}, err
	}
	var stored recordJSON
	if err := json.Unmarshal(content, &stored); err != nil {
		return recordJSON{}, err
	}
	if stored.Version != recordVersion {
		return recordJSON{}, errors.New("it was written by a newer version of parallel-cc")
	}
	return stored, nil
}

// inferMounts reconstructs the mount table of a record that was stored without one. Only the mounts over git
// directories and protected files can be derived from the rest of the record.
func inferMounts(r *Record) bindmount.Table {
	table := bindmount.Table{
		{Source: r.Checkout, Target: provider.WorkspaceDir, IsDir: true, Role: bindmount.RoleShared},
	}
	for _, file := range outermostMountable(gitControlledPaths(r.Checkout, r.Repos, r.protection.files)) {
		name, inside := fsutil.Within(r.Checkout, file)
		wasAbsent := slices.ContainsFunc(r.protection.files, func(f protect.File) bool {
			return f.Path == name && f.Fingerprint == ""
		})
		if !inside || wasAbsent {
			continue
		}
		table = append(table, bindmount.Entry{
			Source: file,
			Target: path.Join(provider.WorkspaceDir, name),
			Point:  file,
			IsDir:  fsutil.IsDir(file),
			Role:   bindmount.RoleProtective,
		})
	}
	return table
}
