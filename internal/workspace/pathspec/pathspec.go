// Package pathspec selects paths of a checkout in the way that git's commands do with the arguments after "--".
//
// Git itself cannot do the selecting, because a sandbox's changes include names that no index accepts, and paths that
// were a file before and are a directory now.
package pathspec

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// List is a parsed list of pathspecs. The empty List matches every path.
type List []Item

// Item is one pathspec.
type Item struct {
	// Text is the argument as the user gave it.
	Text string
	magic
	// base is the directory, relative to the checkout, in which pattern applies. It has no wildcards.
	base string
	// pattern is "." for the whole of base.
	pattern string
	// dirOnly means that the argument ended in a slash.
	dirOnly bool
}

// Parse reads the arguments of a command that runs in workDir. Both directories must be resolved. If workDir is outside
// the checkout, a relative path that does not lead into the checkout starts at the checkout's top.
func Parse(checkout, workDir string, arguments []string) (List, error) {
	var list List
	for _, text := range arguments {
		item, err := parseItem(checkout, workDir, text)
		if err != nil {
			return nil, hint.With(fmt.Errorf("the path %q %w", text, err),
				"give a file, a directory or a pattern in "+checkout+", such as src, '*.go' or ':!node_modules'")
		}
		list = append(list, item)
	}
	return list, nil
}

func parseItem(checkout, workDir, text string) (Item, error) {
	if text == "" {
		return Item{}, errors.New("is empty")
	}
	magic, pattern, err := cutMagic(text)
	if err != nil {
		return Item{}, err
	}
	item := Item{Text: text, magic: magic, dirOnly: strings.HasSuffix(filepath.ToSlash(pattern), "/")}
	if magic.top {
		workDir = checkout
	}
	name, inside := locate(checkout, workDir, pattern)
	if !inside {
		return Item{}, errors.New("is outside the checkout")
	}
	item.base, item.pattern = splitBase(checkout, workDir, name)
	if !magic.literal && strings.Contains(item.pattern, "[:") {
		return Item{}, errors.New("has a character class such as [:alpha:], which is not supported")
	}
	return item, nil
}

// locate returns a path relative to the checkout, and reports whether the path is in the checkout.
func locate(checkout, workDir, file string) (string, bool) {
	if filepath.IsAbs(file) {
		return locateAbsolute(checkout, filepath.Clean(file))
	}
	if name, inside := fsutil.Within(checkout, filepath.Join(workDir, file)); inside {
		return name, true
	}
	if _, worksInside := fsutil.Within(checkout, workDir); worksInside {
		return "", false
	}
	return fsutil.Within(checkout, filepath.Join(checkout, file))
}

// locateAbsolute follows the symbolic links that lead to the checkout, but none in the checkout.
func locateAbsolute(checkout, file string) (string, bool) {
	if name, inside := fsutil.Within(checkout, file); inside {
		return name, true
	}
	for dir := file; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		resolved, _ := fsutil.Resolve(dir)
		if resolved == checkout {
			return fsutil.Within(dir, file)
		}
	}
	return "", false
}

// splitBase separates the part of name that comes from the working directory, which is never a pattern.
func splitBase(checkout, workDir, name string) (base, pattern string) {
	base, inside := fsutil.Within(checkout, workDir)
	if !inside {
		return ".", name
	}
	for {
		if pattern, below := fsutil.Below(base, name); below {
			return base, pattern
		}
		base = path.Dir(base)
	}
}

// Match reports whether the list selects a path that is relative to the checkout.
func (l List) Match(name string, isDir bool) bool {
	included := !l.HasInclusions()
	for _, item := range l {
		if !item.Match(name, isDir) {
			continue
		}
		if item.exclude {
			return false
		}
		included = true
	}
	return included
}

// HasInclusions reports whether the list names paths to take, and not only paths to leave out.
func (l List) HasInclusions() bool {
	return slices.ContainsFunc(l, func(item Item) bool { return !item.exclude })
}

// Match reports whether the item names a path, whether to include or to exclude it.
func (i Item) Match(name string, isDir bool) bool {
	name, below := fsutil.Below(i.base, name)
	if !below {
		return false
	}
	pattern := i.pattern
	if i.ignoreCase {
		name = strings.ToLower(name)
		pattern = strings.ToLower(pattern)
	}
	if rest, below := fsutil.Below(pattern, name); below {
		return rest != "." || isDir || !i.dirOnly
	}
	if i.literal || i.dirOnly || name == "." || !strings.ContainsAny(pattern, `*?[\`) {
		return false
	}
	return i.matchWildcards(pattern, name)
}

func (i Item) matchWildcards(pattern, name string) bool {
	// Braces are ordinary characters to git.
	pattern = strings.ReplaceAll(strings.ReplaceAll(pattern, `\{`, "{"), "{", `\{`)
	if !i.glob {
		// Wildcards match slashes too, so each slash becomes an ordinary character that no name contains.
		pattern = strings.ReplaceAll(pattern, "/", "\x00")
		name = strings.ReplaceAll(name, "/", "\x00")
	}
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*" // In git, dir/** matches the contents of dir but not dir itself.
	}
	matched, _ := doublestar.Match(pattern, name) // As in git, a malformed pattern matches nothing.
	return matched
}
