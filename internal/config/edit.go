package config

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// Set stores a value in the user's file, and returns it as stored. Only a list
// takes more than one text.
func Set(ctx context.Context, sources Sources, key string, texts []string) (Entry, error) {
	table := settings(sources.Providers)
	entry, err := newEntry(table, key, texts)
	if err != nil {
		return entry, err
	}
	entry.Origin = Origin{UserFile, UserFilePath(sources.StateDir)}
	return entry, edit(ctx, entry.Origin, func(f *file) error {
		match := func(a, b string) bool { return a == b }
		if lookup(table, key) != nil {
			f.remove(table, key) // under any spelling
			match = func(a, b string) bool { return fold(a) == fold(b) }
		}
		n := f.root
		for part := range strings.SplitSeq(entry.Key, ".") {
			if n.shape != object && n.shape != null {
				return hint.New(fmt.Sprintf("%s: %s holds a value, so it cannot hold %s", f.origin, n.name, part), "remove it first with `parallel-cc config unset`")
			}
			n = n.child(part, match)
		}
		if n.shape == object && len(n.children) > 0 {
			return hint.New(fmt.Sprintf("%s: %s is a section, not a value", f.origin, key), "set one of its keys")
		}
		n.replace(entry.Value)
		return nil
	})
}

// Unset removes a key from the user's file, and reports whether it was there.
// It takes any key, since that is how a misspelt one is got rid of.
func Unset(ctx context.Context, sources Sources, key string) (removed bool, err error) {
	err = edit(ctx, Origin{UserFile, UserFilePath(sources.StateDir)}, func(f *file) error {
		removed = f.remove(settings(nil), key)
		return nil
	})
	return removed, err
}

func (f *file) remove(table []setting, key string) (removed bool) {
	for _, l := range f.leaves(table) {
		if l.key == key || strings.HasPrefix(l.key, key+".") || (l.setting != nil && fold(l.key) == fold(key)) {
			l.parent.children = slices.DeleteFunc(l.parent.children, func(n *Node) bool { return n == l.node })
			removed = true
		}
	}
	return removed
}

func newEntry(table []setting, key string, texts []string) (Entry, error) {
	s := lookup(table, key)
	if len(texts) > 1 && (s == nil || s.kind != list) {
		return Entry{}, hint.New(key+" takes one value", "quote a value that holds spaces")
	}
	if s == nil {
		return foreignEntry(table, key, texts[0])
	}
	values := make([]value, len(texts))
	for i, text := range texts {
		values[i] = value{text, Origin{Flag, s.key}}
	}
	if n, err := parseJSON(texts[0]); s.kind == list && len(texts) == 1 && err == nil && !n.isScalar() {
		if values, err = s.valuesOf(n, Origin{Flag, s.key}); err != nil {
			return Entry{}, err
		}
	}
	for i, v := range values {
		var parsed Config
		if err := s.take(&parsed, v); err != nil {
			return Entry{}, err
		}
		// In the file, a relative source would start at the file and not here.
		if mounts := parsed.Sandbox.Mounts; len(mounts) > 0 && !filepath.IsAbs(mounts[0].Source) {
			dir, err := os.Getwd()
			if err != nil {
				return Entry{}, err
			}
			values[i].text = dir + string(filepath.Separator) + v.text
		}
	}
	return Entry{Key: s.key, Value: s.node(values)}, nil
}

// foreignEntry keeps the rules of the TypeScript parallel-cc for keys that
// scripts store for themselves.
func foreignEntry(table []setting, key, text string) (Entry, error) {
	for part := range strings.SplitSeq(key, ".") {
		if !isName(part) || !unicode.IsLetter(rune(part[0])) || part == "constructor" || part == "prototype" || fold(key) == fold(versionKey) {
			return Entry{}, invalid(key, "a key", "join words with dots, each starting with a letter; see `parallel-cc config list`")
		}
	}
	section, name := "", key
	if dot := strings.LastIndex(key, "."); dot >= 0 {
		section, name = key[:dot], key[dot+1:]
	}
	// Stored, it would look like the setting and do nothing.
	if meant := keyEndingIn(table, name); meant != "" && slices.Contains([]string{"", "docker", "providers", "git"}, fold(section)) {
		return Entry{}, hint.New(fmt.Sprintf("unknown key %q", key), fmt.Sprintf("did you mean %q?", meant))
	}
	entry := Entry{Key: key, Value: numberOrText(text)}
	if text == "true" || text == "false" {
		entry.Value.shape = literal
	}
	return entry, checkUnknownKey(table, key, true)
}

// edit changes the user's file under a lock. A file that cannot be parsed is
// never written.
func edit(ctx context.Context, origin Origin, change func(*file) error) error {
	unlock, err := fsutil.Lock(ctx, origin.Name+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	f, err := openFile(origin)
	if err != nil {
		return err
	}
	before := f.root.String()
	if err := change(f); err != nil || f.root.String() == before {
		return err
	}
	f.root.child(versionKey, strings.EqualFold).replace(&Node{shape: literal, text: strconv.Itoa(FileVersion)})
	var content bytes.Buffer
	if err := json.Indent(&content, []byte(f.root.String()+"\n"), "", "  "); err != nil {
		return err
	}
	path := origin.Name
	if target, err := fsutil.Resolve(path); err == nil {
		path = target // it may be a link into the user's dotfiles
	}
	return fsutil.WriteAtomic(path, content.Bytes(), 0o600)
}
