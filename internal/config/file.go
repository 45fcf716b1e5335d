package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// fileVersion is the format version of the user's file and of a project's file.
// A file without versionKey, as the TypeScript parallel-cc writes it, has version 1.
const fileVersion = 1

const versionKey = "configVersion"

// schemaKey tells an editor where the file's JSON Schema is. It is not a setting.
const schemaKey = "$schema"

func isVersionKey(key string) bool { return sameKey(key, versionKey) }

// file is a parsed config file.
type file struct {
	origin Origin
	// raw is the content as stored. It is nil if the file does not exist.
	raw []byte
	// root is an object, which is empty if the file does not exist.
	root *Node
}

func newFile(origin Origin) *file { return &file{origin: origin, root: &Node{kind: objectNode}} }

func (f *file) exists() bool { return f.raw != nil }

func userFileOrigin(stateDir string) Origin {
	return Origin{Layer: UserFile, Name: filepath.Join(stateDir, "config.json")}
}

// findProjectFile returns the path of a checkout's config file, or "" if the checkout has none.
func findProjectFile(checkout string) (string, error) {
	if checkout == "" {
		return "", nil
	}
	found := ""
	for _, name := range []string{".parallel-cc.json", ".parallel-cc.yaml", ".parallel-cc.yml"} {
		path := filepath.Join(checkout, name)
		if !fsutil.Exists(path) {
			continue
		}
		if found != "" {
			return "", hint.New(fmt.Sprintf("there are two project files, %s and %s", found, name),
				"merge them into one")
		}
		found = path
	}
	return found, nil
}

// openFile reads and parses the file that origin names. A missing file, or an empty name, gives an empty file.
func openFile(origin Origin) (*file, error) {
	f := newFile(origin)
	if origin.Name == "" {
		return f, nil
	}
	info, err := os.Stat(origin.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	// Reading a pipe could block for ever. Any other failure of Stat is reported by the read below.
	if err == nil && !info.Mode().IsRegular() {
		return nil, hint.New(origin.Name+" is not a regular file", "remove it")
	}
	f.raw, err = textfile.ReadRaw(origin.Name)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(origin.Name, f.raw)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return f, nil
	}
	if err := f.parse(text); err != nil {
		return nil, hint.With(fmt.Errorf("cannot parse %s: %w", origin, err),
			"fix or remove the file; parallel-cc has not changed it")
	}
	if err := f.checkVersion(); err != nil {
		return nil, err
	}
	return f, nil
}

// parse sets f.root from text, which is JSON or YAML according to the file's name.
func (f *file) parse(text string) error {
	parse := parseYAML
	if filepath.Ext(f.origin.Name) == ".json" {
		parse = parseJSON
	}
	root, err := parse(text)
	if err != nil {
		return err
	}
	switch root.kind {
	case objectNode:
		f.root = root
		return nil
	case nullNode:
		return nil
	default:
		return errors.New("the top level must be an object of keys and values")
	}
}

func (f *file) checkVersion() error {
	for _, n := range f.root.children {
		if isVersionKey(n.name) && n.text != strconv.Itoa(fileVersion) {
			return hint.New(
				fmt.Sprintf("%s has %s %s, but this version of parallel-cc supports only %d",
					f.origin, versionKey, n, fileVersion),
				"upgrade parallel-cc")
		}
	}
	return nil
}

// leaf is a value in a file, with its full dotted key as the file spells it.
type leaf struct {
	key          string
	node, parent *Node
	// setting is nil if no setting has the key.
	setting *Setting
}

// leaves returns the file's values, without the keys that describe the file itself.
// An object under a setting's key is one value. Any other object is a section.
func (f *file) leaves(t *table) []leaf {
	var found []leaf
	var walk func(parent *Node, prefix string)
	walk = func(parent *Node, prefix string) {
		for _, n := range parent.children {
			key := prefix + n.name
			if isVersionKey(key) || key == schemaKey {
				continue
			}
			setting := t.byKey(key)
			if setting == nil && n.kind == objectNode {
				walk(n, key+".")
				continue
			}
			found = append(found, leaf{key: key, node: n, parent: parent, setting: setting})
		}
	}
	walk(f.root, "")
	return found
}
