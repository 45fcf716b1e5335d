package pattern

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
	"parallel-cc/internal/workspace/pathutil"
)

// FlagValue is one value of --hide or --show. The user may mean a path relative to the working directory, as in the
// shell, or a pattern relative to the top of the checkout, so a FlagValue holds both readings.
type FlagValue struct {
	// Text is what the user typed.
	Text string
	// Paths are patterns for Text read as a path. There are none if the path is outside the checkout.
	Paths []string
	// Patterns are Text read as a line of .gitignore.
	Patterns []string
	// Exists means that Text names an existing file, or is a glob that matches existing files.
	Exists bool
}

// HidePatterns returns every reading of the value, because hiding too much is safer than hiding too little.
func (v FlagValue) HidePatterns() []string { return slices.Concat(v.Patterns, v.Paths) }

// ShowPatterns returns only the path reading if the value names an existing file. A bare file name is the exception,
// and still matches in every directory.
func (v FlagValue) ShowPatterns() []string {
	name := strings.TrimSuffix(filepath.ToSlash(v.Text), "/")
	if v.Exists && strings.ContainsAny(name, `/*?[{\!#`) {
		return v.Paths
	}
	return v.HidePatterns()
}

// ParseFlags parses the values of --hide or --show for the resolved directory top. A value may be a comma-separated
// list. Relative paths start at the working directory.
func ParseFlags(top string, texts []string) ([]FlagValue, error) {
	var values []FlagValue
	for _, text := range texts {
		items := splitList(text)
		for _, item := range items {
			value, err := parseValue(top, item)
			if err != nil {
				return nil, err
			}
			// The comma may instead belong to the name of a file in another directory.
			if len(items) > 1 && isPattern(text) {
				value.Patterns = append(value.Patterns, text)
			}
			values = append(values, value)
		}
	}
	return values, nil
}

// splitList splits text at commas, unless text names an existing file. A comma inside {} or [], or after a backslash,
// is part of a pattern.
func splitList(text string) []string {
	if fsutil.Exists(text) {
		return []string{text}
	}
	var items []string
	var start, depth int
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			if depth <= 0 {
				items = append(items, strings.TrimSpace(text[start:i]))
				start = i + 1
			}
		}
	}
	if items == nil {
		return []string{text}
	}
	last := strings.TrimSpace(text[start:])
	if last == "" {
		return items // A trailing comma is harmless.
	}
	return append(items, last)
}

func parseValue(top, text string) (FlagValue, error) {
	rest, negated := strings.CutPrefix(text, "!")
	if negated && !fsutil.Exists(text) {
		value, err := parseValue(top, rest)
		if err != nil {
			return FlagValue{}, err
		}
		return FlagValue{Text: text, Patterns: negate(value.ShowPatterns())}, nil
	}
	value := FlagValue{Text: text, Paths: pathPatterns(top, text)}
	value.Exists = len(value.Paths) > 0 && namesExistingFiles(text)
	if isPattern(text) && (len(value.Paths) == 0 || !isOnlyPath(text)) {
		value.Patterns = []string{text}
	}
	if len(value.Paths) == 0 && len(value.Patterns) == 0 {
		return FlagValue{}, hint.New(fmt.Sprintf("%q is neither a path in %s nor a pattern", text, top),
			"name a file in that directory, or write a pattern as in .gitignore: *.pem, secrets/ or /.env")
	}
	return value, nil
}

// namesExistingFiles reports whether text is an existing path, or a glob below an existing directory that has matches.
// A glob with ** or without a leading directory is not searched for, because it works as a pattern.
func namesExistingFiles(text string) bool {
	if fsutil.Exists(text) {
		return true
	}
	existing, glob := splitAtMissing(text)
	if existing == "." || strings.Contains(glob, "**") {
		return false
	}
	matches, _ := doublestar.Glob(os.DirFS(existing), glob) // An invalid glob matches nothing.
	return len(matches) > 0
}

func negate(patterns []string) []string {
	var negated []string
	for _, pattern := range patterns {
		negated = append(negated, "!"+pattern)
	}
	return negated
}

func firstElement(text string) string {
	first, _, _ := strings.Cut(filepath.ToSlash(text), "/")
	return first
}

func isPattern(text string) bool {
	return strings.TrimSpace(text) != "" && firstElement(text) != ".." && doublestar.ValidatePattern(text)
}

// isOnlyPath reports whether a text that is valid as a path must not be read as a pattern too. That holds for ./f,
// which can only start at the working directory, and for a file named !f.
func isOnlyPath(text string) bool {
	return firstElement(text) == "." || strings.HasPrefix(text, "!")
}

// pathPatterns returns patterns for text read as a path below top. The leading part that exists is taken literally,
// and its symbolic links are followed. The rest may be a glob.
func pathPatterns(top, text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	existing, glob := splitAtMissing(text)
	if glob != "" && !doublestar.ValidatePattern(glob) {
		return nil
	}
	var patterns []string
	for _, file := range resolveExisting(existing, glob) {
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

// splitAtMissing cuts a path after its last element that exists. It does not clean the path, because link/.. is not
// the directory that holds the link.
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

// resolveExisting returns the absolute path that an existing file resolves to. If no glob follows the file, the user
// may mean a symbolic link itself, so the location of the file is returned too.
func resolveExisting(file, glob string) []string {
	if !filepath.IsAbs(file) {
		cwd, _ := os.Getwd()
		file = cwd + string(filepath.Separator) + file
	}
	var files []string
	if target, err := filepath.EvalSymlinks(file); err == nil {
		files = append(files, target)
	}
	if glob != "" {
		return files
	}
	dir, base := filepath.Split(file)
	if parent, err := filepath.EvalSymlinks(dir); err == nil {
		files = append(files, filepath.Join(parent, base))
	}
	return files
}

// Unmatched returns the text of each value that matches nothing below top.
func Unmatched(top string, values []FlagValue) []string {
	type candidate struct {
		text     string
		patterns List
	}
	var remaining []candidate
	for _, value := range values {
		if !value.Exists && !strings.HasPrefix(value.Text, "!") {
			remaining = append(remaining, candidate{value.Text, Compile(value.HidePatterns()...)})
		}
	}
	_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		name, _ := fsutil.Within(top, file)
		switch {
		case len(remaining) == 0:
			return fs.SkipAll
		case err != nil || name == ".":
			return nil //nolint:nilerr // A sandbox cannot read the directory either.
		case entry.Name() == ".git":
			return pathutil.Skip(entry)
		}
		remaining = slices.DeleteFunc(remaining, func(c candidate) bool {
			return c.patterns.matchExactly(name, entry.IsDir())
		})
		return nil
	})
	var texts []string
	for _, c := range remaining {
		texts = append(texts, c.text)
	}
	return texts
}
