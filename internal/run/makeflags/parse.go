package makeflags

import (
	"strconv"
	"strings"
)

// lettersWithArgument are the short options in MAKEFLAGS that can take an argument.
const lettersWithArgument = "EIjlO"

// Parse reads a value of MAKEFLAGS. Like make, it ignores what it does not understand, so it cannot fail.
func Parse(text string) Flags {
	p := parser{words: splitWords(text)}
	for isFirst := true; len(p.words) > 0; isFirst = false {
		p.parseWord(p.next(), isFirst)
	}
	switch {
	case p.jobsOption == "-j" && p.hasJobserver:
		// On its own, -j means no limit. With a jobserver, it means a limit that the parent has not passed.
		p.flags.UnknownJobs = true
	case p.jobsOption != "":
		p.flags.Options = append(p.flags.Options, p.jobsOption)
	}
	return p.flags
}

// parser holds the state of one call of Parse.
type parser struct {
	// words are the words that have not been read yet.
	words []string
	flags Flags
	// jobsOption is the last -j option, with its argument.
	jobsOption   string
	hasJobserver bool
}

// next consumes the next word. It returns "" if there is none.
func (p *parser) next() string {
	if len(p.words) == 0 {
		return ""
	}
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

// nextNumber consumes the next word if it is a number. Otherwise it returns "".
func (p *parser) nextNumber() string {
	if len(p.words) == 0 || strings.HasPrefix(p.words[0], "-") {
		return ""
	}
	if _, err := strconv.ParseFloat(p.words[0], 64); err != nil {
		return ""
	}
	return p.next()
}

func (p *parser) parseWord(word string, isFirst bool) {
	switch {
	case strings.HasPrefix(word, "--"):
		p.parseLongOption(word)
	case strings.HasPrefix(word, "-"):
		p.parseShortOptions(word[1:])
	case strings.Contains(word, "="):
		p.parseVariable(word)
	case strings.HasPrefix(word, "$"):
		// With -e, make before 4.4 passes an unexpanded reference instead of the variables.
		if strings.Contains(word, "MAKEOVERRIDES") {
			p.flags.UnknownVariables = true
		}
	case isFirst: // The first word may hold short options without a leading dash.
		p.parseShortOptions(word)
	}
}

func (p *parser) parseLongOption(word string) {
	name, _, _ := strings.Cut(word, "=")
	switch {
	case word == "--":
		// This only separates the options from the variables.
	case name == "--jobserver-auth" || name == "--jobserver-fds":
		p.hasJobserver = true
	case name == "--jobserver-style" || name == "--sync-mutex" || name == "--temp-stdin":
		// These have a meaning only on the parent's machine.
	case word == "--eval" || word == "--include-dir":
		p.flags.Options = append(p.flags.Options, word+"="+p.next())
	default:
		p.flags.Options = append(p.flags.Options, word)
	}
}

// parseShortOptions reads a group of option letters. After a letter that takes an argument, the rest of the group is
// that argument.
func (p *parser) parseShortOptions(letters string) {
	index := strings.IndexAny(letters, lettersWithArgument)
	if index < 0 {
		p.flags.Letters += letters
		return
	}
	p.flags.Letters += letters[:index]
	letter := letters[index : index+1]
	argument := letters[index+1:]
	if argument == "" {
		argument = p.separateArgument(letter)
	}
	switch letter {
	case "j":
		p.jobsOption = "-j" + argument
	case "E":
		p.flags.Options = append(p.flags.Options, "--eval="+argument)
	default:
		p.flags.Options = append(p.flags.Options, "-"+letter+argument)
	}
}

// separateArgument consumes the next word if it is the argument of a short option. Otherwise it returns "".
func (p *parser) separateArgument(letter string) string {
	switch letter {
	case "E", "I": // The argument is required.
		return p.next()
	case "j", "l": // The argument is an optional number.
		return p.nextNumber()
	}
	return ""
}

func (p *parser) parseVariable(word string) {
	left, value, _ := strings.Cut(word, "=")
	name := strings.TrimRight(left, ":+?!")
	operator := left[len(name):] + "="
	p.flags.Variables = append(p.flags.Variables, Variable{Name: name, Operator: operator, Value: value})
}
