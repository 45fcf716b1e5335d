package cmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
)

const (
	shellFlag = "shell"
	// shellOptionFlag is hidden. It carries an option of the shell through the parser.
	shellOptionFlag = "shell-option"
)

// markShellOptions rewrites the options for a shell, such as make's -ec, which the parser would take for flags of
// parallel-cc. args is the whole command line. It stays as it is unless it has -c.
func markShellOptions(command *cobra.Command, args []string) ([]string, error) {
	var marked []string
	var found ownFlags
	hasLine, words := false, 0
	rest := args
	for len(rest) > 0 && rest[0] != "--" {
		length := 1
		switch optionLength := shellOptionLength(rest, hasLine); {
		case optionLength > 0:
			length = optionLength
			option, isLine := withoutLetterC(rest[0])
			if isLine {
				hasLine = true
				marked = append(marked, "--"+shellFlag)
			}
			marked = append(marked, asShellOptions(option, rest[1:length])...)
		case isFlag(rest[0]):
			flag, after := cutFlag(command.Flags(), rest)
			length = len(rest) - len(after)
			found = append(found, flag)
			hasLine = hasLine || flag.name == shellFlag || isGroupWithC(rest[0])
			marked = append(marked, rest[:length]...)
		case words < found.wordsBeforeProgram(command):
			words++
			marked = append(marked, rest[0])
		case hasLine:
			return slices.Concat(marked, rest), checkNoFlagFollows(command, rest)
		default:
			return args, nil
		}
		rest = rest[length:]
	}
	if !hasLine {
		return args, nil
	}
	return slices.Concat(marked, rest), nil
}

// shellOptionLength returns how many arguments at the start of args are one option of a shell, or 0.
func shellOptionLength(args []string, afterC bool) int {
	word := args[0]
	if slices.Contains([]string{"--login", "--noprofile", "--norc", "--posix"}, word) {
		return 1
	}
	if len(word) < 2 || !strings.ContainsAny(word[:1], "-+") {
		return 0
	}
	letters, takesName := word[1:], strings.ContainsAny(word[len(word)-1:], "oO")
	if takesName {
		letters = letters[:len(letters)-1]
	}
	for i, letter := range letters {
		if !strings.ContainsRune("abcefluvxBCET", letter) || strings.ContainsRune(letters[:i], letter) {
			return 0
		}
	}
	if takesName {
		return min(2, len(args))
	}
	// These are also flags that take a value, as in `-e NAME`.
	if slices.Contains([]string{"-e", "-l", "-u", "-v"}, word) && len(args) > 1 {
		isFollowedByOption := strings.HasPrefix(args[1], "-") || strings.HasPrefix(args[1], "+")
		isFollowedByLine := afterC && len(args) == 2
		if !isFollowedByOption && !isFollowedByLine {
			return 0
		}
	}
	return 1
}

// withoutLetterC removes the c from a group of a shell's options, such as -ec.
func withoutLetterC(option string) (rest string, found bool) {
	if strings.HasPrefix(option, "--") {
		return option, false
	}
	before, after, found := strings.Cut(option, "c")
	return before + after, found
}

func asShellOptions(option string, values []string) []string {
	if len(option) == 1 { // Only the dash of -c is left.
		return nil
	}
	var flags []string
	for _, word := range slices.Concat([]string{option}, values) {
		flags = append(flags, "--"+shellOptionFlag+"="+word)
	}
	return flags
}

// isGroupWithC recognises -c in a group of parallel-cc's own short flags, such as -qc.
func isGroupWithC(word string) bool {
	return strings.Contains(word, "c") && strings.Trim(word[1:], "cdinqt") == ""
}

// checkNoFlagFollows refuses a flag after the command line, which would silently become the shell's $0.
func checkNoFlagFollows(command *cobra.Command, operands []string) error {
	if len(operands) < 2 || !isFlag(operands[1]) {
		return nil
	}
	written, _, _ := strings.Cut(operands[1], "=")
	name, isLong := strings.CutPrefix(written, "--")
	flags := command.Flags()
	if (isLong && flags.Lookup(name) != nil) || (!isLong && flags.ShorthandLookup(name[1:min(2, len(name))]) != nil) {
		return hint.New(written+" follows the command line, and would become the shell's $0", "put it before -c")
	}
	return nil
}
