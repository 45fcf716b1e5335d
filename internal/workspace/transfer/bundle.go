package transfer

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
)

// Bundle is a set of files from a sandbox that are bound for another place than
// the checkout. They pass the same checks as a copy's changes.
type Bundle struct {
	// LeftOut holds the git directories, which never come out.
	LeftOut []string
	data    fsutil.Scratch
	size    int64
	files   map[string]Change
}

// NewBundle keeps the content in dir, until Close.
func NewBundle(dir string) (*Bundle, error) {
	data, err := fsutil.NewScratch(dir)
	return &Bundle{data: data, files: map[string]Change{}}, err
}

// Close deletes the content.
func (b *Bundle) Close() { b.data.Discard() }

// Size returns the number of files and links, and their bytes.
func (b *Bundle) Size() (files int, bytes int64) {
	for _, file := range b.files {
		if file.New.Kind != tunnel.Directory {
			files, bytes = files+1, bytes+file.Size
		}
	}
	return files, bytes
}

// IsDir reports whether the bundle has a directory of this name.
func (b *Bundle) IsDir(name string) bool { return b.files[name].New.Kind == tunnel.Directory }

// add takes the file's path, kind, mode and time from change.
func (b *Bundle) add(change Change, content io.Reader) (err error) {
	name := string(change.Path)
	switch gitDir := fsutil.GitPrefix(name); {
	case !fsutil.IsPlainPath(name):
		return fmt.Errorf("the sandbox has a file whose name cannot be used here: %.200q", name)
	case len(b.files) == MaxEntries:
		return fmt.Errorf("there are over %d files, which is the limit", MaxEntries)
	case gitDir == name && len(b.LeftOut) < 100:
		b.LeftOut = append(b.LeftOut, name)
		return nil
	case gitDir != "":
		return nil
	}
	change.Origin, change.LinkTo, change.Previous = "", "", 0 // they describe the checkout
	change.Old, change.New.Hash, change.New.Mode, change.Offset = State{}, "", modeOf(change.New.Kind, change.New.Mode), b.size
	if change.New.Kind != tunnel.Directory {
		change.New.Hash, change.Size, err = copyHashing(b.data, io.LimitReader(content, MaxBytes-b.size+1), nil)
	}
	if b.files[name], b.size = change, b.size+change.Size; b.size > MaxBytes {
		return errTooLarge()
	}
	return err
}

// AddArchive takes what download writes, all of which must be top or lie in it.
func (b *Bundle) AddArchive(top string, download func(io.Writer) error) error {
	return stream(download, func(r io.Reader) error {
		for archive := tar.NewReader(bufio.NewReaderSize(r, 256<<10)); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				_, err = io.Copy(io.Discard, r)
				return err
			}
			if err != nil {
				return err
			}
			name, mode := strings.TrimSuffix(header.Name, "/"), header.FileInfo().Mode()
			change, content := Change{Path: tunnel.Raw(name), New: State{Kind: tunnel.KindOf(mode), Mode: mode}, Modified: header.ModTime}, io.Reader(archive)
			if change.New.Kind == tunnel.Symlink {
				content = strings.NewReader(header.Linkname)
			}
			_, again := b.files[name]
			if again || change.New.Kind == "" || header.Typeflag == tar.TypeLink || (name != top && !b.IsDir(path.Dir(name)) && fsutil.GitPrefix(name) == "") {
				return fmt.Errorf("the sandbox sent %.200q, which was not asked for", name)
			}
			if err := b.add(change, content); err != nil {
				return err
			}
		}
	})
}

// AddFiles takes those of the named files below dir that exist.
func (b *Bundle) AddFiles(dir string, names []string) error {
	t, err := openTree(dir)
	if err != nil {
		return err
	}
	defer t.close()
	for _, name := range names {
		content, info, err := t.content(name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errBlocked) {
			continue
		}
		if err != nil {
			return err
		}
		if kind := tunnel.KindOf(info.Mode()); kind != "" {
			err = b.add(Change{Path: tunnel.Raw(name), New: State{Kind: kind, Mode: hostMode(info)}, Modified: info.ModTime()}, content)
		}
		if err = errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// AddChanges lays changes over what the bundle has.
func (b *Bundle) AddChanges(changes Changes, dataFile string) error {
	if len(changes) == 0 {
		return nil
	}
	data, err := os.Open(dataFile)
	if err != nil {
		return err
	}
	defer data.Close()
	for _, change := range changes.WithoutTimeOnly() {
		if delete(b.files, string(change.Path)); change.New.Hash != "" && err == nil {
			err = b.add(change, io.NewSectionReader(data, change.Offset, change.Size))
		}
	}
	return err
}

// AddLive is AddChanges of what ReceiveLive would find outside git directories. It stores the content only once.
func (b *Bundle) AddLive(ctx context.Context, box Box, manifest Manifest, skip []string) error {
	changes, _, err := receive(ctx, box, manifest, skip, b.data, func(name string) bool { return fsutil.GitPrefix(name) == "" })
	if err != nil {
		return err
	}
	for _, c := range changes.WithoutTimeOnly() {
		delete(b.files, string(c.Path))
		if c.hasContent() {
			b.files[string(c.Path)] = Change{Path: c.Path, New: c.New, Offset: b.size + c.Offset, Size: c.Size, Modified: c.Modified}
		}
	}
	b.size, err = b.data.Seek(0, io.SeekCurrent)
	return err
}

// GitDirs returns the directories in the bundle that git would take for repositories.
func (b *Bundle) GitDirs() []string { return fsutil.GitDirsAmong(slices.Collect(maps.Keys(b.files))) }

// LeaveOutGitDirs drops the entries that make GitDirs repositories, and adds them to LeftOut.
func (b *Bundle) LeaveOutGitDirs() {
	gitDirs := map[string]bool{}
	for _, dir := range b.GitDirs() {
		gitDirs[dir] = true
	}
	leftOut := map[string]bool{}
	for name := range b.files {
		for dir, entry := range ancestry(name) {
			if gitDirs[dir] && isGitEntry(entry) {
				leftOut[path.Join(dir, entry)] = true
				delete(b.files, name)
				break
			}
		}
	}
	b.LeftOut = append(b.LeftOut, slices.Sorted(maps.Keys(leftOut))...)
}

// Rename gives the top of an archive another name. With ".", its content takes its place.
func (b *Bundle) Rename(top, to string) {
	renamed := make(map[string]Change, len(b.files))
	for name, file := range b.files {
		rest, _ := fsutil.Below(top, name)
		if name = path.Join(to, rest); name != "." {
			file.Path = tunnel.Raw(name)
			renamed[name] = file
		}
	}
	b.files = renamed
}

func (b *Bundle) sorted() (changes Changes) {
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		changes = append(changes, b.files[name])
	}
	return changes
}

// Extract writes all of the files below dir, over files that are there, or none
// of them. guarded is as in Target.
func (b *Bundle) Extract(dir string, guarded func(name string) string) error {
	plan, err := b.sorted().Plan(Target{Dir: dir, Guarded: guarded, Overwrite: true})
	if err != nil {
		return err
	}
	if len(plan.Conflicts) > 0 {
		return hint.New(fmt.Sprintf("nothing was written, because of %s: %s", plan.Conflicts[0].Path, plan.Conflicts[0].Reason), "choose another destination")
	}
	return plan.applyFrom(b.data)
}

// WriteArchive writes the files as a tar archive.
func (b *Bundle) WriteArchive(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	archive := tar.NewWriter(buffered)
	for _, file := range b.sorted() {
		header := &tar.Header{Name: string(file.Path), Mode: int64(file.New.Mode), ModTime: file.Modified}
		content := io.NewSectionReader(b.data, file.Offset, file.Size)
		switch file.New.Kind {
		case tunnel.Directory:
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case tunnel.Symlink:
			target, _ := io.ReadAll(content)
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, string(target), 0o777
		default:
			header.Size = file.Size
		}
		err := archive.WriteHeader(header)
		if err == nil {
			_, err = io.CopyN(archive, content, header.Size)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}
