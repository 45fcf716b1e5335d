// Package audit builds and stores the report of a run with --audit.
//
// The command is hostile, so a report takes nothing from it on trust. The files are the list that `sandbox apply` would
// carry out, the ignore rules are the host's, and the hosts come from the proxy. Every list has a limit on its size.
// The names in a report are still untrusted text, which must be escaped for a terminal.
package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/risk"
)

// formatVersion is the version of a stored report.
const formatVersion = 1

// Limits on the entries of a report's lists.
const (
	maxFileEntries  = 500
	maxOtherEntries = 100
)

// Report says what a command did. A part that is nil is not known, as when the run was killed.
type Report struct {
	Version int      `json:"version"`
	Files   *Files   `json:"files"`
	Home    *Home    `json:"home"`
	Network *Network `json:"network"`
	Secrets *Secrets `json:"secrets"`
}

// Files describes the changes to the checkout.
type Files struct {
	Created FileList     `json:"created"`
	Changed FileList     `json:"changed"`
	Deleted FileList     `json:"deleted"`
	Risky   []RiskyGroup `json:"risky"`
	Git     Git          `json:"git"`
}

// RiskyGroup holds the written files of one kind that the host may later run or load settings from.
type RiskyGroup struct {
	Kind risk.Kind `json:"kind"`
	FileList
}

// Git describes the changes to the checkout's repositories.
type Git struct {
	TotalCommits int              `json:"totalCommits"`
	Commits      []gitsync.Commit `json:"commits"`
	Refs         FileList         `json:"refs"`
	Staged       FileList         `json:"staged"`
	// OnlyInGit holds the paths that have new content in a commit or in the index, but not as files.
	OnlyInGit FileList `json:"onlyInGit"`
	// Dropped holds the hooks, settings and git directories that the command wrote. They are never applied.
	Dropped FileList `json:"dropped"`
	// Error is the reason that the commits and the staged files could not all be read.
	Error string `json:"error,omitempty"`
}

// Home describes the changes to the sandbox's home directory, which is deleted with the sandbox.
type Home struct {
	Written FileList `json:"written"`
	Deleted FileList `json:"deleted"`
}

// Network lists the hosts that the command asked for.
type Network struct {
	proxy.Traffic
	// Brokered holds the hosts that the command could reach through a broker, which does not list its requests.
	Brokered []string `json:"brokered,omitempty"`
}

// Secrets divides the checkout's secret and hidden files by whether the command could read them.
type Secrets struct {
	Withheld FileList `json:"withheld"`
	Readable FileList `json:"readable"`
}

// New returns a report in which nothing is known yet.
func New() *Report { return &Report{Version: formatVersion} }

// Save stores the report in a file.
func (r *Report) Save(file string) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return fsutil.WriteAtomic(file, content, 0o600)
}

// Load reads a file that Report.Save wrote. It returns nil if there is no such file.
func Load(file string) (*Report, error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var report Report
	err = json.Unmarshal(content, &report)
	switch {
	case report.Version > formatVersion: // A newer format may well fail to decode, so this is tested first.
		return nil, fmt.Errorf("%s was written by a newer version of parallel-cc", file)
	case err != nil || report.Version != formatVersion:
		return nil, fmt.Errorf("%s is damaged", file)
	}
	return &report, nil
}
