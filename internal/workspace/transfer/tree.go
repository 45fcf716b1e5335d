package transfer

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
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
	// access is what we grant ourselves to a directory of ours while it is open. With 0, no mode is changed.
	access fs.FileMode
	// restores holds, for each of open, what undoes that.
	restores []func()
	// defaultACLs caches inheritedPermissions.
	defaultACLs map[string]fs.FileMode
}

// What a tree may need of a directory.
const (
	readAccess  fs.FileMode = 0o500
	writeAccess fs.FileMode = 0o700
)

func openTree(dir string) (*tree, error) { return openTreeGranting(dir, 0) }

// openTreeGranting opens a tree that gets through the user's own locked directories and files.
func openTreeGranting(dir string, access fs.FileMode) (*tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	t := &tree{open: []*os.Root{root}, access: access, defaultACLs: map[string]fs.FileMode{}}
	info, err := root.Stat(".")
	if err != nil {
		_ = root.Close()
		return nil, err
	}
	t.restores = []func(){grant(root, ".", info, access)}
	return t, nil
}

// grant adds access to the mode of a file, if it lacks that and we own it.
func grant(dir *os.Root, name string, info fs.FileInfo, access fs.FileMode) (restore func()) {
	if info.Mode()&access == access || runtime.GOOS == "windows" || os.Geteuid() == 0 {
		return func() {}
	}
	if dir.Chmod(name, info.Mode()|access) != nil {
		return func() {}
	}
	return func() { _ = dir.Chmod(name, info.Mode()) }
}

func (t *tree) close() {
	t.keep(0)
	t.restores[0]()
	_ = t.open[0].Close()
}

func (t *tree) keep(depth int) {
	for i := len(t.open) - 1; i > depth; i-- {
		t.restores[i]()
		_ = t.open[i].Close()
	}
	t.open, t.restores, t.names = t.open[:depth+1], t.restores[:depth+1], t.names[:depth]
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
		if err := t.enter(element, create); err != nil {
			return nil, "", err
		}
	}
	return t.open[len(t.open)-1], base, nil
}

// enter opens a directory in the last one that is open.
func (t *tree) enter(name string, create bool) error {
	dir := t.open[len(t.open)-1]
	info, err := dir.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = dir.Mkdir(name, 0o777); err == nil {
			info, err = dir.Lstat(name)
		}
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return errBlocked
	}
	restore := grant(dir, name, info, t.access)
	child, err := dir.OpenRoot(name)
	if err != nil {
		restore()
		return err
	}
	// Another sandbox may be writing here, and have swapped in a link.
	if opened, err := child.Stat("."); !os.SameFile(info, opened) {
		restore()
		_ = child.Close()
		return cmp.Or(err, errBlocked)
	}
	t.open, t.restores, t.names = append(t.open, child), append(t.restores, restore), append(t.names, name)
	return nil
}

// openDir opens a directory as a file.
func (t *tree) openDir(name string) (*os.File, error) {
	if name == "." {
		return t.open[0].Open(".")
	}
	dir, _, err := t.parent(name+"/.", false)
	if err != nil {
		return nil, err
	}
	return dir.Open(".")
}

// openRegular opens a file of which info is the lstat.
func (t *tree) openRegular(name string, info fs.FileInfo) (*os.File, fs.FileInfo, error) {
	dir, base, err := t.parent(name, false)
	if err != nil {
		return nil, nil, err
	}
	file, opened, err := fsutil.OpenRegular(dir, base)
	if t.access == 0 || !errors.Is(err, fs.ErrPermission) {
		return file, opened, err
	}
	defer grant(dir, base, info, 0o400)()
	file, _, err = fsutil.OpenRegular(dir, base)
	return file, info, err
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
		return t.openRegular(name, info)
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
