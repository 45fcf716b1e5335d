package pattern

import (
	"bytes"
	"strings"

	"parallel-cc/internal/textfile"
)

// ReadFile reads an ignore file exactly as git would. Unlike Compile, it knows no {a,b}, and compares bytes and not
// characters. It also accepts two things that git would ignore: UTF-16, which PowerShell writes, and a leading "./".
func ReadFile(file string) (List, error) {
	content, err := textfile.ReadRaw(file)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(content, 0) < 0 {
		return parseFile(string(content)), nil
	}
	text, err := textfile.Decode(file, content)
	return parseFile(text), err
}

func parseFile(text string) List {
	var list List
	for line := range strings.SplitSeq(text, "\n") {
		// Files that were concatenated have a byte order mark at the start of each part.
		line = strings.TrimPrefix(line, "\ufeff")
		// Only one carriage return belongs to the end of a line. A file that macOS creates is named "Icon\r".
		line = trimTrailingSpaces(strings.TrimSuffix(line, "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		line, negated := strings.CutPrefix(line, "!")
		line, dirOnly := strings.CutSuffix(line, "/")
		list = append(list, rule{
			matches:  compileGitGlob(strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/")).matches,
			negated:  negated,
			anchored: strings.Contains(line, "/"),
			dirOnly:  dirOnly,
		})
	}
	return list
}

// trimTrailingSpaces keeps a space that a backslash escapes.
func trimTrailingSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}
