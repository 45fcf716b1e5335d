package ci

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
)

const (
	// MaxOutputSize bounds what one command adds to an output file. GitHub accepts no larger summary.
	MaxOutputSize = 1 << 20
	// maxEventSize is above the largest payload that GitHub sends.
	maxEventSize = 32 << 20

	// EventVariable holds the path of the file that describes the event which started the job.
	EventVariable = "GITHUB_EVENT_PATH"
)

// Files are the files of a step. They stay open until this process exits, so that a sandbox which can reach their
// directory cannot redirect a write by replacing one.
type Files struct {
	// Event is the content of the event's file, or nil if there is none.
	Event   []byte
	Outputs []OutputFile
}

// OutputFile is a file that a step appends to.
type OutputFile struct {
	// Variable is the name of the variable that holds the file's path.
	Variable string
	file     *os.File
}

// OpenFiles opens the files that env names. It never opens GITHUB_ENV, GITHUB_PATH or GITHUB_STATE, through which a
// step could make the runner execute its code.
func OpenFiles(env hostenv.Env, checkout string) (Files, error) {
	var files Files
	var err error
	if path := env.Get(EventVariable); path != "" {
		files.Event, err = readEvent(checkout, path)
		if err != nil {
			return Files{}, fileError(EventVariable, err)
		}
	}
	for _, variable := range []string{"GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"} {
		path := env.Get(variable)
		if path == "" {
			continue
		}
		file, err := open(checkout, path, os.O_WRONLY|os.O_APPEND|os.O_CREATE)
		if err != nil {
			return Files{}, fileError(variable, err)
		}
		files.Outputs = append(files.Outputs, OutputFile{Variable: variable, file: file})
	}
	return files, nil
}

func fileError(variable string, err error) error {
	return hint.With(fmt.Errorf("--ci: cannot use the file in %s: %w", variable, err),
		"correct "+variable+", or unset it")
}

func readEvent(checkout, path string) ([]byte, error) {
	file, err := open(checkout, path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxEventSize+1))
	if len(content) > maxEventSize {
		return nil, errors.New("it is over the limit of 32 MiB")
	}
	return content, err
}

// open follows no link out of the checkout, where an earlier sandbox may have put one.
func open(checkout, path string, flag int) (*os.File, error) {
	const mode fs.FileMode = 0o644
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	name, inside := fsutil.Within(checkout, absolute)
	if !inside {
		return os.OpenFile(absolute, flag, mode)
	}
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(path + " is in the checkout, and is not a regular file")
	}
	return root.OpenFile(name, flag, mode)
}

// Append adds what a command wrote to the file, as whole lines. It writes once, so that concurrent runs do not mix
// their lines.
func (o OutputFile) Append(content []byte) error {
	if len(content) == 0 {
		return nil
	}
	if !bytes.HasSuffix(content, []byte("\n")) {
		content = append(content, '\n')
	}
	_, err := o.file.Write(content)
	return err
}
