package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// errBlocked means that a file or a link stands where a path needs a directory.
var errBlocked = errors.New("a parent is not a directory")

// tree reaches files below a directory without following any link. os.Root
// alone would follow one that stays inside, into .git for instance.
type tree struct {
	// open holds the top, and the directories of the last path, which the next mostly shares.
	open  []*os.Root
	names []string
}

func openTree(dir string) (*tree, error) {
	root, err := os.OpenRoot(dir)
	return &tree{open: []*os.Root{root}}, err
}

func (t *tree) close() {
	t.keep(0)
	_ = t.open[0].Close()
}

func (t *tree) keep(depth int) {
	for _, dir := range t.open[depth+1:] {
		_ = dir.Close()
	}
	t.open, t.names = t.open[:depth+1], t.names[:depth]
}

// parent returns the directory that holds name, valid until the next call.
func (t *tree) parent(name string, create bool) (dir *os.Root, base string, err error) {
	elements := strings.Split(name, "/")
	elements, base = elements[:len(elements)-1], elements[len(elements)-1]
	shared := 0
	for shared < min(len(elements), len(t.names)) && elements[shared] == t.names[shared] {
		shared++
	}
	t.keep(shared)
	for _, element := range elements[shared:] {
		if dir, err = enter(t.open[len(t.open)-1], element, create); err != nil {
			return nil, "", err
		}
		t.open, t.names = append(t.open, dir), append(t.names, element)
	}
	return t.open[len(t.open)-1], base, nil
}

func enter(dir *os.Root, name string, create bool) (*os.Root, error) {
	info, err := dir.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = dir.Mkdir(name, 0o777); err == nil {
			info, err = dir.Lstat(name)
		}
	}
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, errBlocked
	}
	child, err := dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	// Another sandbox may be writing here, and have swapped in a link.
	if opened, _ := child.Stat("."); !os.SameFile(info, opened) {
		_ = child.Close()
		return nil, errBlocked
	}
	return child, nil
}

func (t *tree) lstat(name string) (fs.FileInfo, error) {
	dir, base, err := t.parent(name, false)
	if err != nil {
		return nil, err
	}
	return dir.Lstat(base)
}

// content opens a file, or the target of a link as if it were one.
func (t *tree) content(name string) (io.ReadCloser, fs.FileInfo, error) {
	info, err := t.lstat(name)
	if err != nil {
		return nil, nil, err
	}
	dir, base, _ := t.parent(name, false)
	switch tunnel.KindOf(info.Mode()) {
	case tunnel.Regular:
		return fsutil.OpenRegular(dir, base)
	case tunnel.Symlink:
		target, err := dir.Readlink(base)
		return io.NopCloser(strings.NewReader(target)), info, err
	default:
		return io.NopCloser(strings.NewReader("")), info, nil
	}
}

// state returns the zero State, and no info, for a name that leads to nothing.
func (t *tree) state(name string) (State, fs.FileInfo, error) {
	content, info, err := t.content(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errBlocked) {
		return State{}, nil, nil
	}
	if err != nil {
		return State{}, nil, err
	}
	defer content.Close()
	state := State{Kind: tunnel.KindOf(info.Mode()), Mode: hostMode(info)}
	if state.Kind == "" {
		state.Kind = "special"
	} else if state.Kind != tunnel.Directory {
		state.Hash, _, err = copyHashing(io.Discard, content, nil)
	}
	return state, info, err
}

func copyHashing(dst io.Writer, src io.Reader, buffer []byte) (hash string, size int64, err error) {
	sum := sha256.New()
	size, err = io.CopyBuffer(io.MultiWriter(dst, sum), struct{ io.Reader }{src}, buffer)
	return hex.EncodeToString(sum.Sum(nil)), size, err
}
