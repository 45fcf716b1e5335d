package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// Privacy is what one command in a sandbox that exists must not see, besides what --hide names.
type Privacy struct {
	// Agent means that the command is one, and may send what it reads to the model.
	Agent bool
	// HideSecrets and Credentials are as in Options.
	HideSecrets bool
	Credentials []string
}

// PrivateFile is a host path that a new sandbox for the same command would hide.
type PrivateFile struct {
	// Name is relative to the checkout, or absolute for a file in one of the user's mounts.
	Name string
	// Target is where the sandbox has it.
	Target string
}

// PrivateFiles looks at the host as it is now. It leaves out the files that the
// sandbox's own commands wrote, unless they have changed since.
func (w *Workspace) PrivateFiles(ctx context.Context, privacy Privacy) ([]PrivateFile, error) {
	names, err := w.privateNames(ctx, privacy)
	if err != nil {
		return nil, err
	}
	var files []PrivateFile
	w.hidden = nil
	for _, name := range names {
		if w.isOwnFile(name, privacy.Agent) || w.isBelowCover(name) {
			continue
		}
		w.hidden = append(w.hidden, name)
		files = append(files, PrivateFile{Name: name, Target: path.Join(provider.WorkspaceDir, name)})
	}
	for _, m := range w.MountRecords {
		if m.Role != roleShared || m.Target == provider.WorkspaceDir {
			continue
		}
		for _, credential := range privacy.Credentials {
			if name, within := fsutil.Within(m.Source, credential); within {
				files = append(files, PrivateFile{Name: credential, Target: path.Join(m.Target, name)})
			}
		}
	}
	return files, nil
}

// privateNames finds none in a copy, which is given its files afresh before each command.
func (w *Workspace) privateNames(ctx context.Context, privacy Privacy) ([]string, error) {
	if w.Copy || (len(w.Rules.Hide) == 0 && !privacy.HideSecrets && len(privacy.Credentials) == 0) {
		return nil, nil
	}
	// A directory of its own, since no lock is held.
	scratch, err := os.MkdirTemp(w.dir, "look")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	now, err := Open(ctx, Checkout{Top: w.Checkout}, scratch, Options{Rules: w.Rules, HideSecrets: privacy.HideSecrets, Credentials: privacy.Credentials})
	if err != nil {
		return nil, err
	}
	if err := now.findHidden(); err != nil {
		return nil, err
	}
	return now.hidden, nil
}

// OwnFile is a file that matches a rule for hiding, and that a command of the sandbox wrote.
type OwnFile struct {
	Name  string `json:"name"`
	Stamp string `json:"stamp"`
	// SeenByAgent is set if that command was an agent in the foreground. The user may have
	// written the file while any other command ran, and then no agent may be shown it.
	SeenByAgent bool `json:"seenByAgent,omitempty"`
}

func (w *Workspace) isOwnFile(name string, forAgent bool) bool {
	return slices.ContainsFunc(w.OwnFiles, func(file OwnFile) bool {
		return file.Name == name && (file.SeenByAgent || !forAgent) && file.Stamp == w.stampOf(name)
	})
}

// isBelowCover reports whether the sandbox has something else in place of a directory above name.
func (w *Workspace) isBelowCover(name string) bool {
	return slices.ContainsFunc(w.MountRecords, func(m MountRecord) bool {
		_, within := fsutil.Within(m.Point, filepath.Dir(w.hostPath(name)))
		return m.Point != "" && m.Source != m.Point && within
	})
}

func (w *Workspace) stampOf(name string) string {
	info, err := os.Lstat(w.hostPath(name))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), " ", fsutil.Changed(w.hostPath(name), info))
}

// NoteOwnFiles follows a command that started with nothing exposed, and that ended
// with its mounts in place. What matches now without a mount over it, such as a key
// that a test generated, was written in the sandbox's sight. It is no reason to refuse the next command.
func (w *Workspace) NoteOwnFiles(ctx context.Context, privacy Privacy) error {
	names, err := w.privateNames(ctx, privacy)
	if err != nil {
		return err
	}
	own := slices.DeleteFunc(slices.Clone(w.OwnFiles), func(file OwnFile) bool {
		return slices.Contains(names, file.Name) || !fsutil.Exists(w.hostPath(file.Name))
	})
	for _, name := range names {
		if !w.isProtected(w.hostPath(name)) {
			own = append(own, OwnFile{Name: name, Stamp: w.stampOf(name), SeenByAgent: privacy.Agent || w.isOwnFile(name, true)})
		}
	}
	if slices.Equal(own, w.OwnFiles) {
		return nil
	}
	w.OwnFiles = own
	return w.Save()
}
