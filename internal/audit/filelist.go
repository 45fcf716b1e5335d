package audit

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// maxPathLength is the length in bytes above which the middle of a path is left out.
	maxPathLength = 300
	// maxBulkFiles is the most files of a dependency directory or a cache that are listed one by one.
	maxBulkFiles = 10
)

// FileList is a bounded description of any number of paths.
type FileList struct {
	// Total counts all paths, including those in summarised directories and those that did not fit.
	Total   int     `json:"total"`
	Entries []Entry `json:"entries"`
}

// Entry is one path, or a directory that stands for several. The path of a directory ends in a slash.
type Entry struct {
	Path string `json:"path"`
	// Files counts the paths that a summarised directory stands for. It is zero for a single path.
	Files int `json:"files,omitempty"`
	// Ignored means that git on the host ignores the path, so that `git status` would not show it.
	Ignored bool `json:"ignored,omitempty"`
}

func (e Entry) count() int { return max(e.Files, 1) }

// Unlisted counts the paths that no entry stands for.
func (l FileList) Unlisted() int { return l.Total - countPaths(l.Entries) }

func countPaths(entries []Entry) int {
	count := 0
	for _, entry := range entries {
		count += entry.count()
	}
	return count
}

// BulkFunc reports whether a directory holds files that nobody reads one by one, such as installed packages.
type BulkFunc func(dir string) bool

func noBulk(string) bool { return false }

// NewFileList describes names in at most limit entries.
func NewFileList(names []string, limit int, isBulk BulkFunc) FileList {
	entries := make([]Entry, len(names))
	for i, name := range names {
		entries[i] = Entry{Path: name}
	}
	entries = summarize(entries, limit, isBulk)
	for i := range entries {
		entries[i].Path = Abbreviate(entries[i].Path, maxPathLength)
	}
	return FileList{Total: len(names), Entries: entries}
}

// Shorten returns the same list in at most limit entries.
func (l FileList) Shorten(limit int) FileList {
	return FileList{Total: l.Total, Entries: summarize(slices.Clone(l.Entries), limit, noBulk)}
}

// Abbreviate replaces the middle of a text that is longer than limit bytes with three dots.
func Abbreviate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2], "") + "..." + strings.ToValidUTF8(text[len(text)-limit/2:], "")
}

// group is the entries that share their first prefixLength bytes, which are a directory's path. A group with one entry
// is just that entry.
type group struct {
	entries      []Entry
	prefixLength int
	paths        int
}

// summarize opens the directories with the fewest paths first, for as long as their contents fit. So a flood of files
// in one directory cannot crowd out the few files in another.
func summarize(entries []Entry, limit int, isBulk BulkFunc) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	queue := group{entries: entries}.split()
	// If even the top level does not fit, the shortest names stay, because the files that tools obey have short names.
	slices.SortStableFunc(queue, func(a, b group) int { return cmp.Compare(a.prefixLength, b.prefixLength) })
	queue = queue[:min(len(queue), limit)]

	summary := []Entry{}
	for len(queue) > 0 {
		slices.SortStableFunc(queue, func(a, b group) int { return cmp.Compare(a.paths, b.paths) })
		next := queue[0]
		queue = queue[1:]
		parts := next.open(isBulk)
		if len(parts) == 0 || len(summary)+len(queue)+len(parts) > limit {
			summary = append(summary, next.asEntry())
			continue
		}
		queue = append(queue, parts...)
	}
	slices.SortFunc(summary, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return summary
}

func (g group) prefix() string { return g.entries[0].Path[:g.prefixLength] }

// open returns the parts of a directory, or nil if the group must stay one entry.
func (g group) open(isBulk BulkFunc) []group {
	if len(g.entries) == 1 || g.prefixLength > maxPathLength {
		return nil
	}
	if g.paths > maxBulkFiles && isBulk(strings.TrimSuffix(g.prefix(), "/")) {
		return nil
	}
	return g.split()
}

// split returns a group for each file and each subdirectory of the group's directory.
func (g group) split() []group {
	var parts []group
	for rest := g.entries; len(rest) > 0; {
		name := rest[0].Path
		size := 1
		prefixLength := len(name)
		if slash := strings.IndexByte(name[g.prefixLength:], '/'); slash >= 0 {
			prefixLength = g.prefixLength + slash + 1
			for size < len(rest) && strings.HasPrefix(rest[size].Path, name[:prefixLength]) {
				size++
			}
		}
		parts = append(parts, group{entries: rest[:size], prefixLength: prefixLength, paths: countPaths(rest[:size])})
		rest = rest[size:]
	}
	return parts
}

func (g group) asEntry() Entry {
	if len(g.entries) == 1 {
		return g.entries[0]
	}
	allIgnored := !slices.ContainsFunc(g.entries, func(entry Entry) bool { return !entry.Ignored })
	return Entry{Path: g.prefix(), Files: g.paths, Ignored: allIgnored}
}
