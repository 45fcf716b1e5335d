package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/textfile"
	"parallel-cc/internal/workspace"
)

// recordVersion is the format of batch.json, and of each metadata.json beside it.
const recordVersion = 1

// record is batch.json, which is what --resume goes by.
type record struct {
	Version int         `json:"version"`
	ID      provider.ID `json:"batchId"`
	Exec    bool        `json:"exec"`
	Tasks   []string    `json:"tasks"`
	// SetAside is what the attempts below earlier/ have cost.
	SetAside float64 `json:"costOfEarlierAttempts"`
}

// metadata has the keys of the TypeScript parallel-cc first.
type metadata struct {
	TaskID        string  `json:"taskId"`
	Prompt        string  `json:"prompt"`
	ExecutionTime int64   `json:"executionTime"`
	Files         int     `json:"filesDownloaded"`
	Success       bool    `json:"success"`
	State         Status  `json:"state"`
	Error         string  `json:"error,omitempty"`
	Downloaded    bool    `json:"downloadSuccess"`
	DownloadError string  `json:"downloadError,omitempty"`
	Duration      int64   `json:"duration"`
	Cost          float64 `json:"costEstimate"`
	Details
}

// timedOut is a State of a task that has Failed.
const timedOut Status = "timeout"

// writeTask comes last for a task, which without it counts as not completed.
func (r *results) writeTask(result *Result, ran run.Result) error {
	if result.OutputPath == "" {
		return nil
	}
	result.findPatch()
	m := metadata{
		TaskID: result.TaskID, Prompt: result.Description, ExecutionTime: ran.Duration.Milliseconds(), Files: result.Files,
		Success: result.Status == Completed, State: result.Status, Error: result.Error, Downloaded: ran.Changes.Export != nil && exportOf(ran).Err == nil,
		Duration: result.Duration, Cost: result.Cost, Details: result.Details,
	}
	if ran.Reason == session.TimedOut {
		m.State = timedOut
	}
	if exportOf(ran).Err != nil {
		m.DownloadError = exportOf(ran).Err.Error()
	}
	return writeJSON(filepath.Join(result.OutputPath, metadataName), m)
}

func (r *Result) findPatch() {
	if patch := filepath.Join(r.OutputPath, workspace.PatchFile); fsutil.IsRegular(patch) {
		r.PatchPath = patch
	}
}

// readJSON is for files in a checkout, where anything could have been put.
func readJSON[T any](file string) (document T, err error) {
	const maxSize = 64 << 20
	info, err := os.Stat(file)
	if err != nil {
		return document, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return document, errors.New("it is no regular file of up to 64 MiB")
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return document, err
	}
	text, err := textfile.Decode(file, content)
	if err == nil {
		err = json.Unmarshal([]byte(text), &document)
	}
	return document, err
}

func (r *results) readRecord() (record, error) {
	file := filepath.Join(r.dir, recordName)
	stored, err := readJSON[record](file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return stored, err
	case stored.Version > recordVersion:
		return stored, hint.New(file+" is from a newer parallel-cc", "upgrade parallel-cc")
	case err == nil && (stored.Version != recordVersion || stored.ID.Validate() != nil):
		err = errors.New("it lacks a version or an id")
	}
	if err != nil {
		return stored, hint.With(fmt.Errorf("%s is damaged: %w", file, err), "correct it, or choose another --output-dir")
	}
	return stored, nil
}

// resume takes up the batch that is in the directory, if there is one. The
// options get its tasks if they have none.
func (r *results) resume(options *Options, ledger budget.Ledger, log run.Log) error {
	stored, err := r.readRecord()
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(options.Tasks) == 0:
		return hint.New("there is no batch to resume in "+r.dir, "name its directory with --output-dir, or give the tasks")
	case errors.Is(err, fs.ErrNotExist):
		log.Infof("there is no batch to resume in %s, so every task is run", r.dir)
		return r.checkIsOurs()
	case err != nil:
		return err
	case stored.Exec && !options.Exec:
		return hint.New("the tasks of the batch in "+r.dir+" are commands", "add --exec, and the other flags that it had")
	case options.Exec && !stored.Exec:
		return hint.New("the tasks of the batch in "+r.dir+" are prompts", "leave out --exec")
	case len(options.Tasks) == 0:
		options.Tasks = stored.Tasks
	}
	r.earlier = earlier{id: stored.ID, spent: stored.SetAside, setAside: stored.SetAside, completed: map[string]metadata{}}
	for i := range min(len(stored.Tasks), MaxTasks) {
		m, _ := readJSON[metadata](filepath.Join(r.taskDir(i+1), metadataName)) // without it, the task is run again
		if m.State == Running {
			m.Cost = ledger.CostOf(string(m.SessionID), time.Now())
		}
		switch r.earlier.spent += m.Cost; {
		case m.State != Completed:
			r.earlier.setAside += m.Cost
		case i >= len(options.Tasks) || options.Tasks[i] != stored.Tasks[i]:
			return hint.New(fmt.Sprintf("%s of the batch in %s has completed, and is not %[1]s of this one", taskID(i+1), r.dir),
				"keep completed tasks in their places, and add new ones at the end; or leave out --resume")
		default:
			r.earlier.completed[taskID(i+1)] = m
		}
	}
	return nil
}

// earlier is what a resumed batch has done so far.
type earlier struct {
	id provider.ID
	// setAside is the part of spent that went on attempts which did not complete.
	spent, setAside float64
	completed       map[string]metadata
}

// recall fills in the result of a task that has completed before.
func (r *results) recall(result *Result) {
	if m, ok := r.earlier.completed[result.TaskID]; ok {
		result.Status, result.Earlier, result.Duration, result.Files, result.Cost, result.Details = Completed, true, m.Duration, m.Files, m.Cost, m.Details
		result.OutputPath = filepath.Join(r.dir, result.TaskID)
		result.findPatch()
	}
}
