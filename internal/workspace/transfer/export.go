package transfer

import (
	"fmt"
	"io"
	"os"
	"strings"

	"parallel-cc/internal/tunnel"
)

// Export writes a `git fast-import` stream with two branches, so that git can show the changes as a diff. The branch
// "before" has the changed paths as they are in dir now, and the branch "after" has them as the sandbox left them.
func (c Changes) Export(w io.Writer, dir, dataFile string) error {
	t, err := openTree(dir, readAccess)
	if err != nil {
		return err
	}
	defer t.close()
	return c.WithoutTimeOnly().exportBranches(w, dataFile, func(name string) error {
		return exportHostFile(w, t, name)
	})
}

// exportBranches writes both branches. It calls exportOld to write the old version of each path, if the path has one.
func (c Changes) exportBranches(w io.Writer, dataFile string, exportOld func(name string) error) error {
	data, err := os.Open(dataFile)
	if err != nil {
		return err
	}
	defer data.Close()

	startCommit(w, "before")
	for _, change := range c {
		if err := exportOld(change.name()); err != nil {
			return err
		}
	}
	startCommit(w, "after")
	for _, change := range c {
		if err := exportFile(w, change.name(), change.New, change.content(data), change.Size); err != nil {
			return err
		}
	}
	return nil
}

func startCommit(w io.Writer, branch string) {
	fmt.Fprintf(w, "commit refs/heads/%s\ncommitter x <x> 0 +0000\ndata 0\n", branch)
}

func exportHostFile(w io.Writer, t *tree, name string) error {
	content, info, err := t.openContent(name)
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer content.Close()
	return exportFile(w, name, hostState(info), content, info.Size())
}

// exportFile adds a regular file or a symbolic link to the current commit. It ignores other kinds, as git does.
func exportFile(w io.Writer, name string, state State, content io.Reader, size int64) error {
	if !state.hasContent() {
		return nil
	}
	escapedName := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(name)
	fmt.Fprintf(w, "M %s inline \"%s\"\ndata %d\n", gitMode(state), escapedName, size)
	_, err := io.CopyN(w, content, size)
	return err
}

func gitMode(state State) string {
	switch {
	case state.Kind == tunnel.Symlink:
		return "120000"
	case state.Mode&ownerExecute != 0:
		return "100755"
	default:
		return "100644"
	}
}
