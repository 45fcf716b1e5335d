package template

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// Store is a directory with a file for each of the user's templates.
type Store struct{ Dir string }

func (s Store) file(name string) string { return filepath.Join(s.Dir, name+".json") }

// named ignores letter case, as some file systems do.
func named(all []Template, name string) (Template, bool) {
	if i := slices.IndexFunc(all, func(t Template) bool { return strings.EqualFold(t.Name, name) }); i >= 0 {
		return all[i], true
	}
	return Template{}, false
}

// stored is one file. Its template goes by the name in it, as in the TypeScript parallel-cc.
type stored struct {
	Template
	file string
	err  error
}

func (s Store) read() (files []stored, err error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		f := stored{file: filepath.Join(s.Dir, entry.Name())}
		if !strings.EqualFold(filepath.Ext(f.file), ".json") || !fsutil.IsRegular(f.file) {
			continue
		}
		var content []byte
		if content, f.err = textfile.ReadRaw(f.file); f.err == nil {
			f.Template, f.err = Parse(f.file, content)
		}
		if f.err != nil {
			f.Name = strings.TrimSuffix(entry.Name(), filepath.Ext(f.file))
		}
		files = append(files, f)
	}
	return files, err
}

// List returns the built-in templates and then the user's, and what is wrong with the files that it skipped.
func (s Store) List() (all []Template, skipped []error, err error) {
	all = builtIn()
	files, err := s.read()
	for _, f := range files {
		if _, taken := named(all, f.Name); f.err != nil {
			skipped = append(skipped, f.err)
		} else if !taken {
			all = append(all, f.Template)
		}
	}
	return all, skipped, err
}

func (s Store) find(name string) (stored, error) {
	if t, ok := named(builtIn(), name); ok {
		return stored{Template: t}, nil
	}
	files, err := s.read()
	if i := slices.IndexFunc(files, func(f stored) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return files[i], nil
	}
	if err == nil {
		err = hint.New(fmt.Sprintf("Template %.100q not found", name), "see `parallel-cc templates list`")
	}
	return stored{}, err
}

// Get returns one template.
func (s Store) Get(name string) (Template, error) {
	f, err := s.find(name)
	return f.Template, errors.Join(err, f.err)
}

// CheckFree refuses a name that Add would.
func (s Store) CheckFree(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if _, err := s.find(name); err == nil || fsutil.Exists(s.file(name)) {
		return hint.New(fmt.Sprintf("Template %q already exists", name), "choose another name, or first run `parallel-cc templates delete "+name+"`")
	}
	return nil
}

// Add stores a new template, and returns it as it is stored.
func (s Store) Add(ctx context.Context, t Template) (Template, error) {
	if err := t.Check(); err != nil {
		return t, err
	}
	now := json.RawMessage(strconv.Quote(time.Now().UTC().Format("2006-01-02T15:04:05.000Z")))
	metadata := fields{}
	maps.Copy(metadata, t.Metadata)
	metadata["createdAt"], metadata["updatedAt"] = now, now
	if t.Metadata, t.FormatVersion = metadata, formatVersion; t.E2BTemplate == "" {
		t.E2BTemplate = DefaultE2B
	}
	content, err := t.Encode()
	if err != nil {
		return t, err
	}
	if len(content) > textfile.MaxSize {
		return t, hint.New("the template is over the limit of 1 MiB", "move what is large into the project, or into an image")
	}
	unlock, err := fsutil.Lock(ctx, filepath.Join(s.Dir, ".lock"))
	if err != nil {
		return t, err
	}
	defer unlock()
	if err := s.CheckFree(t.Name); err != nil {
		return t, err
	}
	return t, fsutil.WriteAtomic(s.file(t.Name), content, 0o600)
}

// Encode returns the template as a file.
func (t Template) Encode() ([]byte, error) {
	compact, err := t.MarshalJSON()
	var content bytes.Buffer
	if err == nil {
		err = json.Indent(&content, append(compact, '\n'), "", "  ")
	}
	return content.Bytes(), err
}

// CheckDeletable refuses a name that Delete would.
func (s Store) CheckDeletable(name string) error {
	f, err := s.find(name)
	if f.BuiltIn {
		return hint.New(fmt.Sprintf("Cannot delete the built-in template %q", f.Name), "only your own can be deleted")
	}
	return err
}

// Delete removes a template, damaged or not. It first calls removeImage for an
// image of our making that no other template uses.
func (s Store) Delete(name string, removeImage func(image string) error) error {
	if err := s.CheckDeletable(name); err != nil {
		return err
	}
	f, _ := s.find(name)
	others, err := s.read()
	if err == nil && f.Captured() && !slices.ContainsFunc(others, func(other stored) bool { return other.file != f.file && other.Image == f.Image }) {
		err = removeImage(f.Image)
	}
	if err != nil {
		return err
	}
	return os.Remove(f.file)
}
