// Package makeflags reads and writes the variable MAKEFLAGS, through which GNU make passes its options and its
// command-line variables to a sub-make. It reads the formats of make 3.81 to 4.4.
package makeflags

import "strings"

// Flags is the content of MAKEFLAGS, without the file descriptors and files that exist only on the parent's machine.
type Flags struct {
	// Letters are the short options that take no argument, such as n for a dry run.
	Letters string
	// Options are all other options, each as one word, such as -j4, -Iinclude and --trace.
	Options   []string
	Variables []Variable
	// UnknownJobs means that the parent limits its jobs but does not pass the number, as make did before 4.2.
	UnknownJobs bool
	// UnknownVariables means that the parent has command-line variables but does not pass their names, as `make -e` did
	// before 4.4.
	UnknownVariables bool
}

// Variable is a variable that was set on make's command line.
type Variable struct {
	Name string
	// Operator is the assignment operator, such as "=" or ":=".
	Operator string
	// Value is in make's syntax, in which a literal $ is doubled.
	Value string
}

// String formats the flags as a value for MAKEFLAGS. The first word holds the letters, and may be empty.
func (f Flags) String() string {
	words := append([]string{f.Letters}, f.Options...)
	if len(f.Variables) > 0 {
		words = append(words, "--")
	}
	for _, v := range f.Variables {
		words = append(words, v.Name+v.Operator+v.Value)
	}
	return joinWords(words)
}

// joinWords is the inverse of splitWords.
func joinWords(words []string) string {
	escaper := strings.NewReplacer(`\`, `\\`, " ", `\ `, "\t", "\\\t")
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = escaper.Replace(word)
	}
	return strings.Join(escaped, " ")
}

// splitWords splits text at spaces and tabs. A backslash escapes the character after it.
func splitWords(text string) []string {
	var words []string
	var word strings.Builder
	endWord := func() {
		if word.Len() > 0 {
			words = append(words, word.String())
			word.Reset()
		}
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == ' ' || c == '\t':
			endWord()
		case c == '\\' && i+1 < len(text):
			i++
			word.WriteByte(text[i])
		default:
			word.WriteByte(c)
		}
	}
	endWord()
	return words
}
