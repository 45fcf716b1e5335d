package inherit

import (
	"regexp"
	"strconv"
	"strings"
)

// direction says which way a command uses a descriptor.
type direction int

const (
	unspecified direction = iota
	reading
	writing
)

// These patterns find the number of a descriptor in a command line. A bare number never counts, because `sleep 3`
// must not be given a descriptor that happens to be open.
const (
	// pathPattern matches what bash and zsh make of <(...).
	pathPattern = `/(?:dev|proc/(?:self|thread-self|\$\$))/fd/(\d+)\b`
	// optionPattern matches --status-fd 3, LOG_FD=3, BASH_XTRACEFD=3, OpenSSL's fd:3 and FFmpeg's pipe:3.
	optionPattern = `(?:-fd[= ]|FD=|\bfd:|\bpipe:)(\d+)\b`
	readPattern   = `(?:<& ?|\b(?:read|mapfile|readarray)\b[^;|&\n]* -[a-z]*u ?)(\d+)\b`
	writePattern  = `>& ?(\d+)\b`
	// openPattern matches a script that opens the descriptor itself, as in 3>&1 or 3<file, but not 3<&-.
	openPattern = `(?:^|[\s;(){}])(\d+)[<>](?:[^&]|&[^-])`
)

// findMentions returns the descriptors that a command line expects to inherit.
func findMentions(words []string) map[int]direction {
	text := strings.Join(words, " ")
	mentions := map[int]direction{}
	for _, number := range findNumbers(pathPattern+"|"+optionPattern, text) {
		mentions[number] = unspecified
	}
	for _, number := range findNumbers(readPattern, text) {
		mentions[number] = reading
	}
	for _, number := range findNumbers(writePattern, text) {
		mentions[number] = writing
	}
	for _, number := range findNumbers(openPattern, text) {
		delete(mentions, number)
	}
	return mentions
}

// findPathMentions returns the descriptors whose paths are in words.
func findPathMentions(words []string) map[int]bool {
	mentions := map[int]bool{}
	for _, number := range findNumbers(pathPattern, strings.Join(words, " ")) {
		mentions[number] = true
	}
	return mentions
}

// findNumbers returns the numbers that a pattern captures. Each match must capture with exactly one group.
func findNumbers(pattern, text string) []int {
	var numbers []int
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		if number, err := strconv.Atoi(strings.Join(match[1:], "")); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
