package hint

import "strings"

// ShellQuote quotes a word, if it needs that, for a command that the user is told to run in a POSIX shell.
// Such commands contain names that a sandbox chose.
func ShellQuote(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-"
	if word != "" && strings.Trim(word, safe) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
