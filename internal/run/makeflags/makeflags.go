// Package makeflags reads and writes MAKEFLAGS, by which GNU make passes its options and its
// command-line variables to a sub-make. It reads the forms of make 3.81 to 4.4.
package makeflags

import (
	"strconv"
	"strings"
)

// Flags is what MAKEFLAGS holds, without the descriptors and files that only the parent's machine has.
type Flags struct {
	// Letters are the options with no argument, such as n for a dry run.
	Letters string
	// Options are the others, each as one word, such as -j4, -Iinclude and --trace.
	Options   []string
	Variables []Variable
	// UnknownJobs means that the parent limits its jobs and does not give their number, as before make 4.2.
	UnknownJobs bool
	// UnknownVariables means that the parent has variables and does not name them, as with -e before make 4.4.
	UnknownVariables bool
}

// Variable is one from make's command line. Its Value is make's text, in which $ is doubled.
type Variable struct{ Name, Operator, Value string }

// Parse accepts any text, as make does.
func Parse(text string) Flags {
	p := parser{words: split(text)}
	for first := true; len(p.words) > 0; first = false {
		switch word := p.next(); {
		case strings.HasPrefix(word, "--"):
			p.longOption(word)
		case strings.HasPrefix(word, "-"):
			p.shortOptions(word[1:])
		case strings.Contains(word, "="):
			p.variable(word)
		case strings.HasPrefix(word, "$"):
			p.flags.UnknownVariables = p.flags.UnknownVariables || strings.Contains(word, "MAKEOVERRIDES")
		case first:
			p.shortOptions(word)
		}
	}
	// A bare -j is no limit, except beside a jobserver.
	if p.jobs == "-j" && p.jobserver {
		p.flags.UnknownJobs = true
	} else if p.jobs != "" {
		p.flags.Options = append(p.flags.Options, p.jobs)
	}
	return p.flags
}

type parser struct {
	words     []string
	flags     Flags
	jobs      string
	jobserver bool
}

// next returns "" at the end.
func (p *parser) next() string {
	if len(p.words) == 0 {
		return ""
	}
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

// nextNumber takes the next word only if it is a number.
func (p *parser) nextNumber() string {
	if len(p.words) == 0 || strings.HasPrefix(p.words[0], "-") {
		return ""
	}
	if _, err := strconv.ParseFloat(p.words[0], 64); err != nil {
		return ""
	}
	return p.next()
}

func (p *parser) longOption(word string) {
	switch name, _, _ := strings.Cut(word, "="); {
	case name == "--jobserver-auth" || name == "--jobserver-fds":
		p.jobserver = true
	case word == "--" || name == "--jobserver-style" || name == "--sync-mutex" || name == "--temp-stdin":
	case word == "--eval" || word == "--include-dir":
		p.flags.Options = append(p.flags.Options, word+"="+p.next())
	default:
		p.flags.Options = append(p.flags.Options, word)
	}
}

// shortOptions reads a word of letters. One that takes an argument ends it.
func (p *parser) shortOptions(letters string) {
	cut := strings.IndexAny(letters, "EIjlO")
	if cut < 0 {
		p.flags.Letters += letters
		return
	}
	p.flags.Letters += letters[:cut]
	letter, argument := letters[cut:cut+1], letters[cut+1:]
	if argument == "" && (letter == "E" || letter == "I") {
		argument = p.next()
	} else if argument == "" && letter != "O" {
		argument = p.nextNumber()
	}
	switch letter {
	case "j":
		p.jobs = "-j" + argument
	case "E":
		p.flags.Options = append(p.flags.Options, "--eval="+argument)
	default:
		p.flags.Options = append(p.flags.Options, "-"+letter+argument)
	}
}

func (p *parser) variable(word string) {
	left, value, _ := strings.Cut(word, "=")
	name := strings.TrimRight(left, ":+?!")
	p.flags.Variables = append(p.flags.Variables, Variable{Name: name, Operator: left[len(name):] + "=", Value: value})
}

// split separates words at blanks. A backslash makes the next character a plain one.
func split(text string) []string {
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

// String returns a value for MAKEFLAGS. Its first word, which may be empty, holds the letters.
func (f Flags) String() string {
	escape := strings.NewReplacer(`\`, `\\`, " ", `\ `, "\t", "\\\t").Replace
	words := []string{escape(f.Letters)}
	for _, option := range f.Options {
		words = append(words, escape(option))
	}
	if len(f.Variables) > 0 {
		words = append(words, "--")
	}
	for _, v := range f.Variables {
		words = append(words, escape(v.Name+v.Operator+v.Value))
	}
	return strings.Join(words, " ")
}
