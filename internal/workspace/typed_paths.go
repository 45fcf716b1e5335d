package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
)

// Typed is one value of --hide or --show, which may be a path as the shell takes it, or a pattern from the top.
type Typed struct {
	Text string
	// Paths are patterns for what Text names as a path, if that is below the top.
	Paths []string
	// Patterns are what Text means as a line of .gitignore.
	Patterns []string
	// Exists means that the path leads to a file, or as a glob to several.
	Exists bool
}

// Broadly returns every meaning, for --hide, where too much is safer than too little.
func (t Typed) Broadly() []string { return slices.Concat(t.Patterns, t.Paths) }

// Narrowly returns only the file that was named if there is one, for --show. A plain name still matches in every directory.
func (t Typed) Narrowly() []string {
	name := strings.TrimSuffix(filepath.ToSlash(t.Text), "/")
	if t.Exists && strings.ContainsAny(name, `/*?[{\!#`) {
		return t.Paths
	}
	return t.Broadly()
}

// ReadTyped reads flag values for the resolved directory top. Relative paths start at the working directory.
func ReadTyped(top string, texts []string) ([]Typed, error) {
	var all []Typed
	for _, text := range texts {
		parts := splitList(text)
		for _, part := range parts {
			typed, err := readTyped(top, part)
			if err != nil {
				return nil, err
			}
			if len(parts) > 1 && isPattern(text) { // a file in another directory may have the comma in its name
				typed.Patterns = append(typed.Patterns, text)
			}
			all = append(all, typed)
		}
	}
	return all, nil
}

// splitList splits a,b unless that names a file. A comma in {a,b} or [a,b], or after a backslash, is the pattern's.
func splitList(text string) []string {
	if fsutil.Exists(text) {
		return []string{text}
	}
	var parts []string
	start, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth <= 0:
			parts = append(parts, text[start:i])
			start = i + 1
		}
	}
	if parts == nil {
		return []string{text}
	}
	parts = append(parts, text[start:])
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	if parts[len(parts)-1] == "" {
		return parts[:len(parts)-1] // a trailing comma is harmless
	}
	return parts
}

func readTyped(top, text string) (Typed, error) {
	if rest, negated := strings.CutPrefix(text, "!"); negated && !fsutil.Exists(text) {
		typed, err := readTyped(top, rest)
		return Typed{Text: text, Patterns: negate(typed.Narrowly())}, err
	}
	typed := Typed{Text: text, Paths: pathPatterns(top, text)}
	typed.Exists = len(typed.Paths) > 0 && namesFiles(text)
	if (len(typed.Paths) == 0 && isPattern(text)) || isAlsoPattern(text) {
		typed.Patterns = []string{text}
	}
	if len(typed.Paths)+len(typed.Patterns) == 0 {
		return typed, hint.New(fmt.Sprintf("%q is neither a path in %s nor a pattern", text, top),
			"name a file there, or write a pattern as in .gitignore: *.pem, secrets/ or /.env")
	}
	return typed, nil
}

// namesFiles leaves a glob with no slash, or with **, to be a pattern, which needs no search.
func namesFiles(text string) bool {
	if fsutil.Exists(text) {
		return true
	}
	existing, glob := splitAtMissing(text)
	if existing == "." || strings.Contains(glob, "**") {
		return false
	}
	matches, _ := doublestar.Glob(os.DirFS(existing), glob) // a bad glob matches nothing
	return len(matches) > 0
}

func negate(patterns []string) []string {
	var negated []string
	for _, pattern := range patterns {
		negated = append(negated, "!"+pattern)
	}
	return negated
}

func firstPart(text string) string {
	first, _, _ := strings.Cut(filepath.ToSlash(text), "/")
	return first
}

func isPattern(text string) bool {
	return strings.TrimSpace(text) != "" && firstPart(text) != ".." && doublestar.ValidatePattern(text)
}

// isAlsoPattern is false for ./f, which can only start at the working directory, and for a file named !f.
func isAlsoPattern(text string) bool {
	return isPattern(text) && firstPart(text) != "." && !strings.HasPrefix(text, "!")
}

// pathPatterns returns patterns for a path below top. The part of it that exists is taken
// literally, and its links are followed. The rest may be a glob.
func pathPatterns(top, text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	existing, glob := splitAtMissing(text)
	if glob != "" && !doublestar.ValidatePattern(glob) {
		return nil
	}
	var patterns []string
	for _, file := range placesOfPath(existing, glob == "") {
		name, inside := fsutil.Within(top, file)
		if !inside {
			continue
		}
		pattern := path.Join(gitsync.ExactPattern(name), glob)
		if pattern == "/" {
			pattern = "/*"
		}
		if glob != "" && strings.HasSuffix(text, "/") {
			pattern += "/"
		}
		patterns = append(patterns, pattern)
	}
	return slices.Compact(patterns)
}

// splitAtMissing cuts a path after its last part that exists. It cleans nothing, since link/.. is not the link's directory.
func splitAtMissing(text string) (existing, missing string) {
	text = filepath.ToSlash(text)
	if trimmed := strings.TrimRight(text, "/"); trimmed != "" {
		text = trimmed
	}
	existing = text
	for !fsutil.Exists(existing) {
		cut := strings.LastIndex(existing, "/")
		if cut < 0 {
			return ".", text
		}
		if cut == 0 {
			return "/", text[1:]
		}
		existing = existing[:cut]
	}
	return existing, strings.TrimPrefix(text[len(existing):], "/")
}

// placesOfPath returns where an existing path leads, and with itself, also where it is if it is a link.
func placesOfPath(file string, itself bool) []string {
	if !filepath.IsAbs(file) {
		cwd, _ := os.Getwd()
		file = cwd + string(filepath.Separator) + file
	}
	var places []string
	if target, err := filepath.EvalSymlinks(file); err == nil {
		places = append(places, target)
	}
	dir, base := filepath.Split(file)
	if parent, err := filepath.EvalSymlinks(dir); err == nil && itself {
		places = append(places, filepath.Join(parent, base))
	}
	return places
}

// Unmatched returns the texts of the values that match nothing below top.
func Unmatched(top string, values []Typed) []string {
	type candidate struct {
		text     string
		patterns patterns
	}
	var open []candidate
	for _, value := range values {
		if !value.Exists && !strings.HasPrefix(value.Text, "!") {
			open = append(open, candidate{value.Text, compile(value.Broadly()...)})
		}
	}
	// A directory that cannot be read holds nothing that a sandbox could read.
	_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		name, _ := fsutil.Within(top, file)
		switch {
		case len(open) == 0:
			return fs.SkipAll
		case err != nil || name == ".":
			return nil //nolint:nilerr // see above
		case entry.Name() == ".git":
			return skip(entry)
		}
		open = slices.DeleteFunc(open, func(c candidate) bool { return c.patterns.matchesItself(name, entry.IsDir()) })
		return nil
	})
	var texts []string
	for _, c := range open {
		texts = append(texts, c.text)
	}
	return texts
}
