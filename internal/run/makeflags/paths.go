package makeflags

import "strings"

// pathSeparators are the characters that may come before or after a path in a variable's value.
const pathSeparators = " \t\n=:,;\"'()"

// translatePaths replaces each of hostPaths with root wherever it starts a path, as it does in
// OUT=$(CURDIR)/build and -I$(PWD).
func translatePaths(text string, hostPaths []string, root string) string {
	var out strings.Builder
	for i := 0; i < len(text); {
		length := leadingPathLength(text[i:], hostPaths)
		if length > 0 && canPrecedePath(text[:i]) {
			out.WriteString(root)
			i += length
			continue
		}
		out.WriteByte(text[i])
		i++
	}
	return out.String()
}

// leadingPathLength returns the length of the one of paths that text starts with as a whole path, or 0.
func leadingPathLength(text string, paths []string) int {
	for _, path := range paths {
		rest, found := strings.CutPrefix(text, path)
		if found && (rest == "" || strings.ContainsAny(rest[:1], "/"+pathSeparators)) {
			return len(path)
		}
	}
	return 0
}

// canPrecedePath reports whether text is empty, or ends in a separator or in an option such as -I.
func canPrecedePath(text string) bool {
	word := text[strings.LastIndexAny(text, pathSeparators)+1:]
	return word == "" || (word[0] == '-' && !strings.Contains(word, "/"))
}
