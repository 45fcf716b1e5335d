package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// FileVersion is the format of both config files. One without the key
// configVersion, as the TypeScript parallel-cc writes it, is version 1.
const FileVersion = 1

const versionKey = "configVersion"

// file is a parsed config file. A missing one is empty.
type file struct {
	origin Origin
	raw    []byte
	root   *Node
}

// UserFilePath returns the path of the user's file.
func UserFilePath(stateDir string) string { return filepath.Join(stateDir, "config.json") }

// ProjectFilePath returns the path of a checkout's file, or "" if it has none.
func ProjectFilePath(checkout string) (string, error) {
	found := ""
	for _, name := range []string{".parallel-cc.json", ".parallel-cc.yaml", ".parallel-cc.yml"} {
		path := filepath.Join(checkout, name)
		if checkout == "" || !fsutil.Exists(path) {
			continue
		}
		if found != "" {
			return "", hint.New(fmt.Sprintf("there are two project files, %s and %s", found, name), "merge them into one")
		}
		found = path
	}
	return found, nil
}

func openFile(origin Origin) (*file, error) {
	f := &file{origin: origin, root: &Node{shape: object}}
	info, err := os.Stat(origin.Name)
	switch {
	case origin.Name == "" || errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err == nil && !info.Mode().IsRegular(): // a pipe would block us for good
		return nil, hint.New(origin.Name+" is not a regular file", "remove it")
	}
	if f.raw, err = textfile.ReadRaw(origin.Name); err != nil {
		return nil, err
	}
	text, err := textfile.Decode(origin.Name, f.raw)
	if err != nil || strings.TrimSpace(text) == "" {
		return f, err
	}
	if err := f.parse(text); err != nil {
		return nil, hint.With(fmt.Errorf("%s is damaged: %w", origin, err), "correct the file or move it away; it has not been changed")
	}
	return f, f.checkVersion()
}

func (f *file) parse(text string) error {
	parse := parseYAML
	if filepath.Ext(f.origin.Name) == ".json" {
		parse = parseJSON
	}
	root, err := parse(text)
	switch {
	case err != nil:
		return err
	case root.shape == object:
		f.root = root
	case root.shape != null:
		return errors.New("it does not hold an object")
	}
	return nil
}

func (f *file) checkVersion() error {
	for _, n := range f.root.children {
		if fold(n.name) == fold(versionKey) && n.text != strconv.Itoa(FileVersion) {
			return hint.New(fmt.Sprintf("%s has %s %s, and this parallel-cc reads %d", f.origin, versionKey, n, FileVersion), "upgrade parallel-cc")
		}
	}
	return nil
}

// leaf is a value in a file, with its dotted key.
type leaf struct {
	key          string
	node, parent *Node
	// setting is nil for a key that is not ours.
	setting *setting
}

func (f *file) leaves(table []setting) []leaf {
	var found []leaf
	var walk func(parent *Node, prefix string)
	walk = func(parent *Node, prefix string) {
		for _, n := range parent.children {
			l := leaf{key: prefix + n.name, node: n, parent: parent}
			switch l.setting = lookup(table, l.key); {
			case fold(l.key) == fold(versionKey), l.key == "$schema":
			case l.setting == nil && n.shape == object:
				walk(n, l.key+".")
			default:
				found = append(found, l)
			}
		}
	}
	walk(f.root, "")
	return found
}

func lookup(table []setting, key string) *setting {
	key = fold(key)
	if i := slices.IndexFunc(table, func(s setting) bool {
		return fold(s.key) == key || slices.ContainsFunc(s.synonyms, func(other string) bool { return fold(other) == key })
	}); i >= 0 {
		return &table[i]
	}
	return nil
}

// values returns the file's values by the key of their setting, each validated
// even if a higher layer hides it, and the leaves that are not ours.
func (f *file) values(table []setting) (ours map[string][]value, foreign []leaf, err error) {
	ours = map[string][]value{}
	for _, l := range f.leaves(table) {
		switch {
		case l.node.shape == null:
		case l.setting == nil:
			if err := checkUnknownKey(table, l.key, f.origin.Layer == UserFile); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", f.origin, err)
			}
			foreign = append(foreign, l)
		case ours[l.setting.key] != nil:
			return nil, nil, hint.New(fmt.Sprintf("%s: %s is set twice", f.origin, l.setting.key), "remove one of them")
		default:
			if ours[l.setting.key], err = l.setting.valuesOf(l.node, f.origin); err != nil {
				return nil, nil, err
			}
		}
	}
	return ours, foreign, nil
}

func (s setting) valuesOf(n *Node, origin Origin) ([]value, error) {
	texts, ok := s.textsOf(n)
	if !ok {
		expected := "a single value"
		if s.kind == list || s.kind == numbers {
			expected = "a list of plain values"
		}
		return nil, hint.New(fmt.Sprintf("%s: %s has the wrong shape", origin, s.key), "give it "+expected)
	}
	values := make([]value, len(texts))
	for i, text := range texts {
		values[i] = value{text, origin}
		if err := s.take(&Config{}, values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (s setting) textsOf(n *Node) (texts []string, ok bool) {
	if n.isScalar() {
		return []string{n.text}, true
	}
	for _, c := range n.children {
		switch {
		case n.shape == object && c.shape == null:
			texts = append(texts, c.name)
		case s.records && n.shape == object && c.shape == object:
			var fields []string
			for _, field := range c.children {
				fields = append(fields, field.name+":"+field.text)
			}
			texts = append(texts, c.name+"="+strings.Join(fields, ","))
		case !c.isScalar():
			return nil, false
		case n.shape == object:
			texts = append(texts, c.name+"="+c.text)
		default:
			texts = append(texts, c.text)
		}
	}
	if s.kind == numbers {
		return []string{strings.Join(texts, ",")}, true
	}
	return texts, s.kind == list
}

// checkUnknownKey refuses a key that no setting has. The TypeScript
// parallel-cc stored any key in the user's file, so when lenient, only those
// are refused that are in a section of our own making, or are near misses.
func checkUnknownKey(table []setting, key string, lenient bool) error {
	section, parts := "", strings.Split(key, ".")
	for i, part := range parts {
		names := namesIn(table, section)
		guess, isClose := nearest(part, names)
		switch {
		case len(names) == 0:
			return hint.New(fmt.Sprintf("%s takes a value, not keys", strings.TrimSuffix(section, ".")), "see `parallel-cc config list`")
		case fold(guess) == fold(part):
			section += guess + "."
			continue
		case lenient && !isClose && section != "sandbox." && (!strings.HasPrefix(section, "providers.") || section == "providers." || section == "providers.e2b."):
			return nil
		}
		suggestion := strings.Join(append([]string{section + guess}, parts[i+1:]...), ".")
		if moved := keyEndingIn(table, parts[len(parts)-1]); moved != "" {
			suggestion = moved
		}
		return hint.New(fmt.Sprintf("unknown key %q", key), fmt.Sprintf("did you mean %q?", suggestion))
	}
	return hint.New(key+" is a section, not a value", "its keys are: "+strings.Join(namesIn(table, section), ", "))
}

// namesIn returns what lies directly in a section, which is "" or ends in a dot.
func namesIn(table []setting, section string) []string {
	var names []string
	for _, s := range table {
		if rest, ok := strings.CutPrefix(s.key, section); ok {
			if name, _, _ := strings.Cut(rest, "."); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func keyEndingIn(table []setting, name string) string {
	for _, s := range table {
		if strings.HasSuffix("."+fold(s.key), "."+fold(name)) || (s.flag != "" && fold(s.flag) == fold(name)) {
			return s.key
		}
	}
	return ""
}
