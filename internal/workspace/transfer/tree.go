package transfer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
)

// errParentNotDir means that a file or a symbolic link stands where a path needs a directory.
var errParentNotDir = errors.New("a parent is not a directory")

// isMissing reports whether an error from a tree means that there is no file at the path.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errParentNotDir)
}

// The permission bits of a file's owner.
const (
	ownerRead    fs.FileMode = 0o400
	ownerWrite   fs.FileMode = 0o200
	ownerExecute fs.FileMode = 0o100
)

// The permissions that a tree adds to each of the user's directories for as long as it has that directory open.
const (
	// existingAccess adds nothing, so an unreadable directory or file is an error.
	existingAccess fs.FileMode = 0
	readAccess                 = ownerRead | ownerExecute
	writeAccess                = readAccess | ownerWrite
)

// tree gives access to the files below a host directory without following any symbolic link. An os.Root alone would
// follow a link that stays inside the directory, such as a link into .git. Paths in a tree are slash-separated.
type tree struct {
	// stack holds the top directory, and then the directories along the last path that was used. They stay open because
	// the next path usually shares most of them.
	stack  []openDirectory
	access fs.FileMode
}

type openDirectory struct {
	name        string
	root        *os.Root
	restoreMode func()
}

// openTree opens the tree at dir. The access is existingAccess, readAccess or writeAccess.
func openTree(dir string, access fs.FileMode) (*tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	info, err := root.Stat(".")
	if err != nil {
		_ = root.Close()
		return nil, err
	}
	top := openDirectory{root: root, restoreMode: addPermissions(root, ".", info, access)}
	return &tree{stack: []openDirectory{top}, access: access}, nil
}

// addPermissions adds permission bits to a file, if they are needed and the current user owns the file.
func addPermissions(dir *os.Root, name string, info fs.FileInfo, bits fs.FileMode) (restore func()) {
	if info.Mode()&bits == bits || runtime.GOOS == "windows" || os.Geteuid() == 0 {
		return func() {}
	}
	if err := dir.Chmod(name, info.Mode()|bits); err != nil {
		return func() {}
	}
	return func() { _ = dir.Chmod(name, info.Mode()) }
}

func (t *tree) close() { t.popTo(0) }

// popTo closes directories, innermost first, until the stack has the given size.
func (t *tree) popTo(size int) {
	for i := len(t.stack) - 1; i >= size; i-- {
		t.stack[i].restoreMode()
		_ = t.stack[i].root.Close()
	}
	t.stack = t.stack[:size]
}

func (t *tree) top() *os.Root { return t.stack[0].root }

func (t *tree) innermost() *os.Root { return t.stack[len(t.stack)-1].root }

// parent returns the directory that holds name, and the last element of name. Like every directory that a tree returns,
// that directory is valid only until the next call on the tree.
func (t *tree) parent(name string) (*os.Root, string, error) {
	return t.walkToParent(name, (*os.Root).Lstat)
}

// createParent is like parent, but creates the directories that are missing.
func (t *tree) createParent(name string) (*os.Root, string, error) {
	return t.walkToParent(name, lstatOrMkdir)
}

// dir returns the directory at name.
func (t *tree) dir(name string) (*os.Root, error) {
	if name == "." {
		return t.top(), nil
	}
	return t.walk(strings.Split(name, "/"), (*os.Root).Lstat)
}

// mkdirAll creates the directory at name, and any parents that are missing.
func (t *tree) mkdirAll(name string) error {
	_, err := t.walk(strings.Split(name, "/"), lstatOrMkdir)
	return err
}

// lstatFunc examines a path element before the tree enters it.
type lstatFunc func(dir *os.Root, name string) (fs.FileInfo, error)

func lstatOrMkdir(dir *os.Root, name string) (fs.FileInfo, error) {
	info, err := dir.Lstat(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	if err := dir.Mkdir(name, 0o777); err != nil {
		return nil, err
	}
	return dir.Lstat(name)
}

func (t *tree) walkToParent(name string, lstat lstatFunc) (*os.Root, string, error) {
	elements := strings.Split(name, "/")
	last := len(elements) - 1
	dir, err := t.walk(elements[:last], lstat)
	if err != nil {
		return nil, "", err
	}
	return dir, elements[last], nil
}

// walk returns the directory that the elements lead to. It reuses the directories that are already open.
func (t *tree) walk(elements []string, lstat lstatFunc) (*os.Root, error) {
	open := t.stack[1:]
	shared := 0
	for shared < min(len(elements), len(open)) && elements[shared] == open[shared].name {
		shared++
	}
	t.popTo(1 + shared)
	for _, element := range elements[shared:] {
		if err := t.push(element, lstat); err != nil {
			return nil, err
		}
	}
	return t.innermost(), nil
}

// push opens a subdirectory of the innermost open directory.
func (t *tree) push(name string, lstat lstatFunc) error {
	dir := t.innermost()
	info, err := lstat(dir, name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return errParentNotDir
	}
	restoreMode := addPermissions(dir, name, info, t.access)
	child, err := dir.OpenRoot(name)
	if err != nil {
		restoreMode()
		return err
	}
	// Another sandbox may have this tree mounted, and may have swapped in a symbolic link since the lstat.
	if opened, err := child.Stat("."); !os.SameFile(info, opened) {
		restoreMode()
		_ = child.Close()
		return cmp.Or(err, errParentNotDir)
	}
	t.stack = append(t.stack, openDirectory{name: name, root: child, restoreMode: restoreMode})
	return nil
}
