package workspace

import (
	"io/fs"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/hide"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/pattern"
	"parallel-cc/internal/workspace/transfer"
)

// UploadFilter decides what to leave out of a directory or archive that the user uploads to an existing sandbox.
type UploadFilter struct {
	// StateDir is the resolved path of parallel-cc's state directory, which Select leaves out.
	StateDir string
	// Show matches the secret files to upload anyway.
	Show pattern.List
}

// Excludes reports whether a relative path is in a git directory, or is a secret file that Show does not match.
func (f UploadFilter) Excludes(name string, isDir bool) bool {
	if fsutil.GitPrefix(name) != "" {
		return true
	}
	return !isDir && hide.Secrets{}.MatchFile(strings.ToLower(name)) && !f.Show.MatchFile(name)
}

// Select returns the source that uploads a host file or directory under the name target, and the paths in a directory
// that are left out. A single file is never filtered, because the user named it.
func (f UploadFilter) Select(top, target string) (transfer.Source, []string, error) {
	if fsutil.IsDir(top) {
		return f.selectDir(top, target)
	}
	if !fsutil.IsRegular(top) {
		return transfer.Source{}, nil, hint.New(top+" is neither a file nor a directory",
			"to copy from a pipe, use - as the source")
	}
	return transfer.Source{Dir: filepath.Dir(top), Names: []string{filepath.Base(top)}, As: target}, nil, nil
}

func (f UploadFilter) selectDir(top, target string) (transfer.Source, []string, error) {
	// Names must not be nil, which would mean every file.
	source := transfer.Source{Dir: top, Target: target, Names: []string{}}
	if target != "." {
		source.Names = append(source.Names, ".")
	}
	var omitted []string
	err := filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		name, _ := fsutil.Within(top, file)
		if err != nil || name == "." {
			return err
		}
		if file == f.StateDir || f.Excludes(name, entry.IsDir()) {
			omitted = append(omitted, name)
			return pathutil.Skip(entry)
		}
		source.Names = append(source.Names, name)
		return nil
	})
	return source, omitted, err
}
