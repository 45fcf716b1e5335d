package config

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// Set stores a value in the user's file, and returns the entry as stored.
// texts must not be empty, and only a list takes more than one text.
func Set(ctx context.Context, sources Sources, key string, texts []string) (Entry, error) {
	t := sources.Schema.bind(&Config{}, sources.Env)
	entry, err := t.newEntry(key, texts)
	if err != nil {
		return Entry{}, err
	}
	entry.Origin = userFileOrigin(sources.StateDir)
	err = editFile(ctx, entry.Origin, func(f *file) error { return f.set(t, key, entry) })
	if err != nil {
		return Entry{}, err
	}
	return entry, nil
}

// Unset removes a key from the user's file, and reports whether the key was there.
// It accepts any key, so that a misspelt key can be removed.
func Unset(ctx context.Context, sources Sources, key string) (bool, error) {
	removed := false
	err := editFile(ctx, userFileOrigin(sources.StateDir), func(f *file) error {
		removed = f.remove(sources.Schema.describe(), key)
		return nil
	})
	return removed, err
}

// newEntry validates the arguments of `config set`, and returns the entry to store.
func (t *table) newEntry(key string, texts []string) (Entry, error) {
	setting := t.byKey(key)
	isList := setting != nil && setting.Kind == KindList
	if len(texts) > 1 && !isList {
		return Entry{}, hint.New(key+" takes one value", "quote a value that contains spaces")
	}
	if setting == nil {
		return t.newUnknownEntry(key, texts[0])
	}
	values, err := setting.fromArguments(texts)
	if err != nil {
		return Entry{}, err
	}
	if setting.rewriteForFile != nil {
		for i, v := range values {
			values[i].Text, err = setting.rewriteForFile(v)
			if err != nil {
				return Entry{}, err
			}
		}
	}
	return Entry{Key: setting.Key, Value: setting.toNode(values)}, nil
}

// fromArguments returns the validated values for the arguments of `config set`.
// A list may also be given as one JSON array or object.
func (s *Setting) fromArguments(texts []string) ([]Value, error) {
	origin := Origin{Layer: Flag, Name: s.Key}
	if s.Kind == KindList && len(texts) == 1 {
		n, err := parseJSON(texts[0])
		if err == nil && !n.isScalar() {
			return s.fromNode(n, origin)
		}
	}
	return s.fromTexts(texts, origin)
}

// newUnknownEntry returns an entry for a key that no setting has. Scripts store such keys
// for their own use, and this follows the rules of the TypeScript parallel-cc for them.
func (t *table) newUnknownEntry(key, text string) (Entry, error) {
	if !isStorableKey(key) {
		return Entry{}, Invalid(key, "a key",
			"a key is made of words that start with a letter, joined by dots; see `parallel-cc config list`")
	}
	if intended := t.intendedKey(key); intended != "" {
		return Entry{}, unknownKey(key, intended)
	}
	if err := t.checkUnknownKey(key, UserFile); err != nil {
		return Entry{}, err
	}
	if text == "true" || text == "false" {
		return Entry{Key: key, Value: &Node{kind: literalNode, text: text}}, nil
	}
	return Entry{Key: key, Value: numberOrString(text)}, nil
}

func isStorableKey(key string) bool {
	for part := range strings.SplitSeq(key, ".") {
		if !IsName(part) || !unicode.IsLetter(rune(part[0])) || part == "constructor" || part == "prototype" {
			return false
		}
	}
	return !isVersionKey(key)
}

// intendedKey returns the key of a setting if key is a likely mistake for it, such as "image" or "git.user".
// Stored as it is, such a key would look like the setting and have no effect.
func (t *table) intendedKey(key string) string {
	dot := strings.LastIndex(key, ".")
	section := key[:max(dot, 0)]
	name := key[dot+1:]
	likelySections := []string{"", "providers", "git"}
	if len(t.sections) > 0 {
		// Most users have the first provider, and some leave "providers." off its keys.
		likelySections = append(likelySections, t.sections[0].Name)
	}
	if !slices.Contains(likelySections, foldKey(section)) {
		return ""
	}
	return t.keyEndingIn(name)
}

// set stores entry in the file. typedKey is the entry's key as the user typed it.
func (f *file) set(t *table, typedKey string, entry Entry) error {
	match := sameSpelling
	if t.byKey(typedKey) != nil {
		// The file may already have the setting, or its sections, under another spelling.
		f.remove(t, typedKey)
		match = sameKey
	}
	n := f.root
	path := ""
	for part := range strings.SplitSeq(entry.Key, ".") {
		if n.kind != objectNode && n.kind != nullNode {
			return hint.New(
				fmt.Sprintf("%s: cannot set %s, because %s is a value, not a section",
					f.origin, typedKey, path),
				"remove the value first with `parallel-cc config unset "+path+"`")
		}
		n = n.ensureChild(part, match)
		path = strings.TrimPrefix(path+"."+n.name, ".")
	}
	if n.kind == objectNode && len(n.children) > 0 {
		return hint.New(fmt.Sprintf("%s: %s is a section, not a value", f.origin, typedKey),
			"set one of the keys in that section")
	}
	n.setValue(entry.Value)
	return nil
}

// remove deletes the value at key, or every value in the section key, and reports whether there was any.
// The key of a setting matches in any spelling.
func (f *file) remove(t *table, key string) bool {
	removed := false
	for _, l := range f.leaves(t) {
		if l.key == key || strings.HasPrefix(l.key, key+".") || (l.setting != nil && sameKey(l.key, key)) {
			l.parent.children = slices.DeleteFunc(l.parent.children, func(n *Node) bool { return n == l.node })
			removed = true
		}
	}
	return removed
}

// editFile applies change to a JSON file while it holds the file's lock.
// It does not write a file that cannot be parsed, or one that change leaves as it was.
func editFile(ctx context.Context, origin Origin, change func(*file) error) error {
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
	if err := change(f); err != nil {
		return err
	}
	if f.root.String() == before {
		return nil
	}
	return f.write()
}

func (f *file) write() error {
	version := f.root.ensureChild(versionKey, strings.EqualFold)
	version.setValue(&Node{kind: literalNode, text: strconv.Itoa(fileVersion)})
	var content bytes.Buffer
	if err := json.Indent(&content, []byte(f.root.String()+"\n"), "", "  "); err != nil {
		return err
	}
	// The file may be a symbolic link into the user's dotfiles, and an atomic write would replace the link.
	path, err := fsutil.Resolve(f.origin.Name)
	if err != nil {
		path = f.origin.Name
	}
	return fsutil.WriteAtomic(path, content.Bytes(), 0o600)
}
