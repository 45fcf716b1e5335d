package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"parallel-cc/internal/tunnel"
)

// Export writes, for git fast-import, the branch "before" with the changed
// paths as they are in dir now, and the branch "after" as the sandbox left them.
func (c Changes) Export(w io.Writer, dir, dataFile string) error {
	c = c.WithoutTimeOnly()
	t, err := openTreeGranting(dir, readAccess)
	if err != nil {
		return err
	}
	defer t.close()
	return c.export(w, dataFile, func(name tunnel.Raw) error { return exportCurrent(w, t, name) })
}

// export has before write a path's old state, if it had one.
func (c Changes) export(w io.Writer, dataFile string, before func(name tunnel.Raw) error) error {
	data, err := os.Open(dataFile)
	if err != nil {
		return err
	}
	defer data.Close()
	const commit = "commit refs/heads/%s\ncommitter x <x> 0 +0000\ndata 0\n"
	fmt.Fprintf(w, commit, "before")
	for _, change := range c {
		if err := before(change.Path); err != nil {
			return err
		}
	}
	fmt.Fprintf(w, commit, "after")
	for _, change := range c {
		if err := exportFile(w, change.Path, change.New, io.NewSectionReader(data, change.Offset, change.Size), change.Size); err != nil {
			return err
		}
	}
	return nil
}

func exportCurrent(w io.Writer, t *tree, name tunnel.Raw) error {
	content, info, err := t.content(string(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errBlocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer content.Close()
	return exportFile(w, name, State{Kind: tunnel.KindOf(info.Mode()), Mode: hostMode(info)}, content, info.Size())
}

func exportFile(w io.Writer, name tunnel.Raw, state State, content io.Reader, size int64) error {
	mode := "100644"
	switch {
	case state.Kind == tunnel.Symlink:
		mode = "120000"
	case state.Kind != tunnel.Regular:
		return nil
	case state.Mode&0o100 != 0:
		mode = "100755"
	}
	fmt.Fprintf(w, "M %s inline \"%s\"\ndata %d\n", mode, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(string(name)), size)
	_, err := io.CopyN(w, content, size)
	return err
}
