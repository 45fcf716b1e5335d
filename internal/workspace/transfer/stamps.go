package transfer

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// MountedStamp returns the sandbox's stamp for one file of a bind-mounted checkout, and reports whether it got one.
func MountedStamp(ctx context.Context, sandbox Box, checkout, name string) (tunnel.Stamp, bool) {
	dir, base := path.Split(name)
	// The guest can only list a whole tree, so it is told to skip everything else in the file's directory.
	entries, err := os.ReadDir(filepath.Join(checkout, dir))
	if err != nil {
		return tunnel.Stamp{}, false
	}
	var others []string
	for _, entry := range entries {
		if entry.Name() != base {
			others = append(others, entry.Name())
		}
	}
	var stamp string
	err = listFiles(ctx, sandbox, path.Join(provider.WorkspaceDir, dir), others, func(listed tunnel.Entry) error {
		if string(listed.Path) == base {
			stamp = listed.Stamp
		}
		return nil
	})
	if err != nil {
		return tunnel.Stamp{}, false
	}
	return tunnel.ParseStamp(stamp)
}

// FinalStamps returns, by path, the stamps that Apply gave the files which it wrote or touched. It leaves out a file
// that a command has changed since. The paths in skip are not part of the workspace.
func (u *Update) FinalStamps(ctx context.Context, sandbox Box, skip []string) (map[string]tunnel.Stamp, error) {
	stamps := map[string]tunnel.Stamp{}
	err := listFiles(ctx, sandbox, provider.WorkspaceDir, skip, func(listed tunnel.Entry) error {
		name := string(listed.Path)
		if expected := u.expectedStamp(name); expected != "" && equalExceptCtime(expected, listed.Stamp) {
			stamps[name], _ = tunnel.ParseStamp(listed.Stamp)
		}
		return nil
	})
	return stamps, err
}

// expectedStamp returns the stamp that Apply gave a file, apart from the ctime. It returns "" for any other file.
func (u *Update) expectedStamp(name string) string {
	if stamp, wasStaged := u.stagedStamps[name]; wasStaged {
		return stamp
	}
	modified, wasTouched := u.newModTimes[name]
	if !wasTouched || u.manifest[name] == nil {
		return ""
	}
	stamp, _ := tunnel.ParseStamp(u.manifest[name].Stamp)
	stamp.Modified = modified
	return stamp.String()
}

// Rewrite returns a further update that replaces one file, under git's lock, if it still has the given stamp.
func (u *Update) Rewrite(name string, current tunnel.Stamp, content string, modified time.Time) *Update {
	return &Update{
		manifest: u.manifest,
		source:   Source{Dir: u.source.Dir, Names: []string{}},
		steps: []tunnel.Step{
			{Path: tunnel.Raw(name + ".lock"), Action: tunnel.Lock, Stamp: tunnel.AnyStamp},
			{Path: tunnel.Raw(name), Action: tunnel.Put, Stamp: current.String()},
		},
		memoryFiles: []memoryFile{{name: name, content: content, modified: modified}},
	}
}
