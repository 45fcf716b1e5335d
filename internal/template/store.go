package template

import (
	"cmp"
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

// Store is a directory that holds a JSON file for each of the user's templates.
type Store struct{ Dir string }

// storeEntry is the result of reading one file of a Store.
type storeEntry struct {
	// template has the name that is written in the file, as in the TypeScript parallel-cc. If the file is damaged, the
	// name comes from the file's name.
	template Template
	// path is empty for a built-in template.
	path string
	// loadErr says what is wrong with a damaged file.
	loadErr error
}

// List returns the built-in templates followed by the user's templates, and an error for each file that it skipped as
// damaged. If reading the directory fails, it still returns the templates that it found.
func (s Store) List() (templates []Template, skipped []error, err error) {
	templates = builtInTemplates()
	entries, err := s.loadAll()
	for _, entry := range entries {
		if entry.loadErr != nil {
			skipped = append(skipped, entry.loadErr)
			continue
		}
		if _, duplicate := findByName(templates, entry.template.Name); !duplicate {
			templates = append(templates, entry.template)
		}
	}
	return templates, skipped, err
}

// Get returns the built-in or stored template that has the given name.
func (s Store) Get(name string) (Template, error) {
	entry, err := s.find(name)
	if err != nil {
		return Template{}, err
	}
	return entry.template, entry.loadErr
}

// CheckFree returns an error if a name is invalid or already in use, in which case Add would refuse it.
func (s Store) CheckFree(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	existing, err := s.find(name)
	found := err == nil
	if !found && !fsutil.Exists(s.pathOf(name)) {
		return nil
	}
	remedy := "choose another name"
	if found && !existing.template.BuiltIn {
		remedy += ", or first run `parallel-cc templates delete " + name + "`"
	}
	return hint.New(fmt.Sprintf("Template %q already exists", name), remedy)
}

// Add stores a new template, and returns the template as it was stored. It returns the template with an error too, so
// that the caller can remove the template's image.
func (s Store) Add(ctx context.Context, t Template) (Template, error) {
	if err := t.Check(); err != nil {
		return t, err
	}
	t = t.withStoredFields(time.Now())
	content, err := t.Encode()
	if err != nil {
		return t, err
	}
	if len(content) > textfile.MaxSize {
		return t, hint.New("the template is over the limit of 1 MiB",
			"move large content into the project, or into an image")
	}

	unlock, err := fsutil.Lock(ctx, filepath.Join(s.Dir, ".lock"))
	if err != nil {
		return t, err
	}
	defer unlock()
	if err := s.CheckFree(t.Name); err != nil {
		return t, err
	}
	return t, fsutil.WriteAtomic(s.pathOf(t.Name), content, 0o600)
}

// withStoredFields returns a copy of the template with the timestamps and defaults that every stored template has.
func (t Template) withStoredFields(now time.Time) Template {
	timestamp := json.RawMessage(strconv.Quote(now.UTC().Format("2006-01-02T15:04:05.000Z")))
	metadata := jsonObject{}
	maps.Copy(metadata, t.Metadata)
	metadata["createdAt"] = timestamp
	metadata["updatedAt"] = timestamp

	t.Metadata = metadata
	t.FormatVersion = formatVersion
	t.E2BTemplate = cmp.Or(t.E2BTemplate, DefaultE2B)
	return t
}

// CheckDeletable returns an error if a template is built in or does not exist, in which case Delete would refuse it.
func (s Store) CheckDeletable(name string) error {
	_, err := s.findDeletable(name)
	return err
}

// Delete removes a stored template, even a damaged template. If the template has a captured image that no other
// template uses, Delete first calls removeImage for that image.
func (s Store) Delete(name string, removeImage func(image string) error) error {
	entry, err := s.findDeletable(name)
	if err != nil {
		return err
	}
	entries, err := s.loadAll()
	if err != nil {
		return err
	}
	imageIsShared := slices.ContainsFunc(entries, func(other storeEntry) bool {
		return other.path != entry.path && other.template.Image == entry.template.Image
	})
	if entry.template.Captured() && !imageIsShared {
		if err := removeImage(entry.template.Image); err != nil {
			return err
		}
	}
	return os.Remove(entry.path)
}

func (s Store) findDeletable(name string) (storeEntry, error) {
	entry, err := s.find(name)
	if err != nil {
		return storeEntry{}, err
	}
	if entry.template.BuiltIn {
		return storeEntry{}, hint.New(fmt.Sprintf("Cannot delete the built-in template %q", entry.template.Name),
			"only templates that you have added can be deleted; `parallel-cc templates list` shows them")
	}
	return entry, nil
}

// find looks for a built-in template, and then for a stored template, which may be damaged.
func (s Store) find(name string) (storeEntry, error) {
	if builtIn, ok := findByName(builtInTemplates(), name); ok {
		return storeEntry{template: builtIn}, nil
	}
	// An error in reading the directory does not matter if the template is among the files that were read.
	entries, err := s.loadAll()
	for _, entry := range entries {
		if entry.template.hasName(name) {
			return entry, nil
		}
	}
	if err != nil {
		return storeEntry{}, err
	}
	return storeEntry{}, hint.New(fmt.Sprintf("Template %.100q not found", name),
		"list the templates with `parallel-cc templates list`")
}

// loadAll reads every template file. If reading the directory fails part way, it also returns the entries so far.
func (s Store) loadAll() ([]storeEntry, error) {
	files, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var entries []storeEntry
	for _, file := range files {
		path := filepath.Join(s.Dir, file.Name())
		extension := filepath.Ext(path)
		if !strings.EqualFold(extension, ".json") || !fsutil.IsRegular(path) {
			continue
		}
		template, loadErr := loadFile(path)
		if loadErr != nil {
			template.Name = strings.TrimSuffix(file.Name(), extension)
		}
		entries = append(entries, storeEntry{template: template, path: path, loadErr: loadErr})
	}
	return entries, err
}

func loadFile(path string) (Template, error) {
	content, err := textfile.ReadRaw(path)
	if err != nil {
		return Template{}, err
	}
	return Parse(path, content)
}

func (s Store) pathOf(name string) string { return filepath.Join(s.Dir, name+".json") }

func findByName(templates []Template, name string) (Template, bool) {
	for _, t := range templates {
		if t.hasName(name) {
			return t, true
		}
	}
	return Template{}, false
}

// hasName ignores letter case, as some file systems do.
func (t Template) hasName(name string) bool { return strings.EqualFold(t.Name, name) }
