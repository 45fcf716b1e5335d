package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/textfile"
)

// recordVersion is the version of the format of batch.json, and of the metadata.json of each of its tasks.
const recordVersion = 1

// record is the content of batch.json, from which --resume learns what the batch is.
type record struct {
	Version int         `json:"version"`
	ID      provider.ID `json:"batchId"`
	Exec    bool        `json:"exec"`
	Tasks   []string    `json:"tasks"`
	// SpentOnIncomplete is the cost of the attempts that have been moved below earlier/.
	SpentOnIncomplete float64 `json:"costOfEarlierAttempts"`
}

// metadata is the content of a task's metadata.json. The keys of the TypeScript parallel-cc come first.
type metadata struct {
	TaskID string `json:"taskId"`
	Prompt string `json:"prompt"`
	// ExecutionTime is that of the command alone, in milliseconds.
	ExecutionTime int64  `json:"executionTime"`
	Files         int    `json:"filesDownloaded"`
	Success       bool   `json:"success"`
	State         Status `json:"state"`
	Error         string `json:"error,omitempty"`
	Downloaded    bool   `json:"downloadSuccess"`
	DownloadError string `json:"downloadError,omitempty"`
	// Duration is how long the whole task took, in milliseconds.
	Duration int64   `json:"duration"`
	Cost     float64 `json:"costEstimate"`
	Details
}

// timedOut is the State in the metadata of a task that has Failed because of its timeout.
const timedOut Status = "timeout"

// runningMetadata describes a task that has not ended.
func runningMetadata(id, text string, sessionID provider.ID) metadata {
	details := Details{ExitCode: noExitCode, SessionID: sessionID}
	return metadata{TaskID: id, Prompt: text, State: Running, Details: details}
}

// finalMetadata describes a task that has ended.
func finalMetadata(result Result, ran run.Result) metadata {
	m := metadata{
		TaskID:        result.TaskID,
		Prompt:        result.Description,
		ExecutionTime: ran.Duration.Milliseconds(),
		Files:         result.Files,
		Success:       result.Status == Completed,
		State:         result.Status,
		Error:         result.Error,
		Downloaded:    ran.Changes.Export != nil,
		Duration:      result.Duration,
		Cost:          result.Cost,
		Details:       result.Details,
	}
	if ran.Reason == session.TimedOut {
		m.State = timedOut
	}
	if err := exportOf(ran).Err; err != nil {
		m.Downloaded = false
		m.DownloadError = err.Error()
	}
	return m
}

// readRecord fails with fs.ErrNotExist if the directory has no batch.
func (d resultsDir) readRecord() (record, error) {
	file := d.join(recordName)
	stored, err := readJSON[record](file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return record{}, err
	case stored.Version > recordVersion: // This comes first, because a newer format may fail to parse.
		return record{}, hint.New(file+" was written by a newer version of parallel-cc", "upgrade parallel-cc")
	case err != nil:
		return record{}, damagedError(file, err)
	case stored.Version != recordVersion || stored.ID.Validate() != nil:
		return record{}, damagedError(file, errors.New("it has no valid version or batch ID"))
	}
	return stored, nil
}

func damagedError(file string, cause error) error {
	return hint.With(fmt.Errorf("%s is damaged: %w", file, cause), "fix the file, or choose another --output-dir")
}

func (d resultsDir) writeRecord(r record) error { return writeJSON(d.join(recordName), r) }

func (d resultsDir) readMetadata(id string) (metadata, error) {
	return readJSON[metadata](filepath.Join(d.taskDir(id), metadataName))
}

func (d resultsDir) writeMetadata(m metadata) error {
	return writeJSON(filepath.Join(d.taskDir(m.TaskID), metadataName), m)
}

// readJSON checks the type and size of a file first, because the results are usually in a checkout, where anything
// could have been put. After an error, the document has the fields that could be read.
func readJSON[T any](file string) (document T, err error) {
	const maxSize = 64 << 20
	info, err := os.Stat(file)
	if err != nil {
		return document, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return document, errors.New("it is not a regular file, or is larger than 64 MiB")
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return document, err
	}
	text, err := textfile.Decode(file, content)
	if err != nil {
		return document, err
	}
	err = json.Unmarshal([]byte(text), &document)
	return document, err
}

func writeJSON[T any](file string, document T) error {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return fsutil.WriteAtomic(file, content.Bytes(), 0o644)
}
