package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/bindmount"
)

// Privacy says what one command in an existing sandbox must not see, in addition to the paths that --hide matches.
type Privacy struct {
	// Agent means that the command is a coding agent, which may send whatever it reads to the model.
	Agent bool
	// HideSecrets hides the checkout's secret files.
	HideSecrets bool
	// Credentials are the resolved paths of host files that no mount may show.
	Credentials []string
}

// PrivateFile is a host path that a new sandbox for the same command would hide.
type PrivateFile struct {
	// Name is relative to the checkout, or is absolute for a file in one of the user's mounts.
	Name string
	// Target is the path of the file in the sandbox.
	Target string
}

// ownFile is a file that matches a rule for hiding, but that a command in the sandbox wrote.
type ownFile struct {
	// Name is relative to the checkout.
	Name string `json:"name"`
	// Stamp changes whenever the file does.
	Stamp string `json:"stamp"`
	// SeenByAgent means that the command was an agent in the foreground. While any other command ran, the user may
	// have written the file, so no agent may see it.
	SeenByAgent bool `json:"seenByAgent,omitempty"`
}

// FindPrivateFiles returns the files that must be hidden from a command in an existing sandbox, given the host's
// current state. It leaves out the files that the sandbox's own commands wrote, unless those have changed since. From
// then on, the record treats the returned files of the checkout as hidden.
func FindPrivateFiles(ctx context.Context, r *Record, privacy Privacy) ([]PrivateFile, error) {
	names, err := findPrivateNames(ctx, r, privacy)
	if err != nil {
		return nil, err
	}
	var files []PrivateFile
	r.visibility.hidden = nil
	for _, name := range names {
		own, isOwn := findOwnFile(r, name)
		mayBeSeen := isOwn && (own.SeenByAgent || !privacy.Agent)
		if mayBeSeen || r.Mounts.ReplacesParentOf(r.hostPath(name)) {
			continue
		}
		r.visibility.hidden = append(r.visibility.hidden, name)
		files = append(files, PrivateFile{Name: name, Target: path.Join(provider.WorkspaceDir, name)})
	}
	for _, m := range r.Mounts {
		if m.Role != bindmount.RoleShared || m.Target == provider.WorkspaceDir {
			continue
		}
		for _, credential := range privacy.Credentials {
			if name, inside := fsutil.Within(m.Source, credential); inside {
				files = append(files, PrivateFile{Name: credential, Target: path.Join(m.Target, name)})
			}
		}
	}
	return files, nil
}

// RecordOwnFiles notes the private files that a command wrote, such as a key that a test generated, so that they do not
// cause the next command to be refused. The command must have started with no private file visible, and ended with its
// mounts in place. Any private file without a mount was then written in view of the sandbox. The caller must hold the
// session's shared lock.
func RecordOwnFiles(ctx context.Context, r *Record, privacy Privacy) error {
	names, err := findPrivateNames(ctx, r, privacy)
	if err != nil {
		return err
	}
	var files []ownFile
	for _, file := range r.visibility.ownFiles {
		if !slices.Contains(names, file.Name) && fsutil.Exists(r.hostPath(file.Name)) {
			files = append(files, file)
		}
	}
	for _, name := range names {
		if r.Mounts.Protects(r.hostPath(name)) {
			continue
		}
		earlier, _ := findOwnFile(r, name)
		files = append(files, ownFile{
			Name:        name,
			Stamp:       fileStamp(r.hostPath(name)),
			SeenByAgent: privacy.Agent || earlier.SeenByAgent,
		})
	}
	if slices.Equal(files, r.visibility.ownFiles) {
		return nil
	}
	r.visibility.ownFiles = files
	return r.Save()
}

// findPrivateNames returns the paths that a new bind-mounted workspace would hide. A copy has none, because its files
// are selected again before each command.
func findPrivateNames(ctx context.Context, r *Record, privacy Privacy) ([]string, error) {
	holdsCredential := slices.ContainsFunc(privacy.Credentials, func(file string) bool {
		_, inside := fsutil.Within(r.Checkout, file)
		return inside
	})
	if r.Copy || (len(r.Rules.Hide) == 0 && !privacy.HideSecrets && !holdsCredential) {
		return nil, nil
	}
	// The directory must be unique, because the caller may hold no lock.
	scratch, err := os.MkdirTemp(string(r.storage), "look")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	options := InspectOptions{Rules: r.Rules, HideSecrets: privacy.HideSecrets, Credentials: privacy.Credentials}
	current, err := Inspect(ctx, r.Checkout, scratch, options)
	if err != nil {
		return nil, err
	}
	hiding, err := current.findHidden()
	return hiding.Hidden, err
}

// findOwnFile returns the entry of a file that the sandbox wrote, if the file has not changed since.
func findOwnFile(r *Record, name string) (ownFile, bool) {
	for _, file := range r.visibility.ownFiles {
		if file.Name == name && file.Stamp == fileStamp(r.hostPath(name)) {
			return file, true
		}
	}
	return ownFile{}, false
}

// fileStamp returns the size and change time of a file, or "" if the file does not exist.
func fileStamp(file string) string {
	info, err := os.Lstat(file)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), " ", fsutil.Changed(file, info))
}
