// Package sshalias tells ssh in a sandbox what the user's ssh configuration says about a host: its real name, its port
// and the user to log in as. The rest of that configuration names keys and programs, and stays on the host.
//
// It reads the files itself, because `ssh -G` would cost a process for each host, and would run the commands of
// `Match exec`.
package sshalias

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/textfile"
)

const (
	// File is the file for the result of Config, relative to the sandbox's home directory.
	File = ".ssh/host-aliases"
	// Include is the line with which the sandbox's ssh configuration must start.
	Include = "Include " + provider.HomeDir + "/" + File + "\n"
	// maxIncludes limits the files that one lookup reads, which could otherwise include each other without end.
	maxIncludes = 200
)

// Config returns the ssh configuration for those of the hosts that ~/.ssh/config in home says something about.
func Config(home string, hosts []string) string {
	var config strings.Builder
	for _, host := range hosts {
		found := lookup{home: home, alias: host}
		found.readFile(filepath.Join(home, ".ssh", "config"))
		settings := formatSetting("HostName", found.hostName) + formatSetting("Port", found.port) +
			formatSetting("User", found.user)
		if settings != "" && isPlainWord(host) {
			config.WriteString("Host " + host + "\n" + settings)
		}
	}
	return config.String()
}

func formatSetting(keyword, value string) string {
	if !isPlainWord(value) {
		return ""
	}
	return fmt.Sprintf("\t%s %s\n", keyword, value)
}

// isPlainWord reports whether ssh reads a word as it is, and not as a pattern or as several words.
func isPlainWord(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return r <= ' ' || strings.ContainsRune(`"'\#*?!,=%`, r)
	})
}

// lookup gathers the settings of one host. As in ssh, the first value of each counts.
type lookup struct {
	home, alias          string
	hostName, port, user string
	filesRead            int
}

func (l *lookup) readFile(file string) {
	l.filesRead++
	if l.filesRead > maxIncludes || !fsutil.IsRegular(file) {
		return
	}
	text, _ := textfile.ReadForeign(file) // Without the file, the alias is used as it is, and ssh says so.
	applies := true
	for line := range strings.Lines(text) {
		switch keyword, args := splitLine(line); {
		case len(args) == 0:
		case keyword == "host":
			applies = matchesList(args, l.alias)
		case keyword == "match":
			applies = l.matchesCriteria(args)
		case applies:
			l.apply(keyword, args)
		}
	}
}

func (l *lookup) apply(keyword string, args []string) {
	switch keyword {
	case "hostname":
		l.hostName = cmp.Or(l.hostName, strings.ReplaceAll(args[0], "%h", l.alias))
	case "port":
		l.port = cmp.Or(l.port, args[0])
	case "user":
		l.user = cmp.Or(l.user, args[0])
	case "include":
		for _, pattern := range args {
			l.include(pattern)
		}
	}
}

func (l *lookup) include(pattern string) {
	if rest, isInHome := strings.CutPrefix(pattern, "~/"); isInHome {
		pattern = filepath.Join(l.home, rest)
	}
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(l.home, ".ssh", pattern)
	}
	files, _ := filepath.Glob(pattern) // A malformed pattern matches nothing.
	for _, file := range files {
		l.readFile(file)
	}
}

// matchesCriteria evaluates a Match line. A criterion that is not about the host's name counts as not met.
func (l *lookup) matchesCriteria(args []string) bool {
	if len(args) == 1 {
		return strings.EqualFold(args[0], "all")
	}
	subjects := map[string]string{"host": cmp.Or(l.hostName, l.alias), "originalhost": l.alias}
	for pair := range slices.Chunk(args, 2) {
		criterion, isNegated := strings.CutPrefix(strings.ToLower(pair[0]), "!")
		subject, isKnown := subjects[criterion]
		if !isKnown || len(pair) < 2 {
			return false
		}
		patterns := strings.Split(strings.ToLower(pair[1]), ",")
		if matchesList(patterns, strings.ToLower(subject)) == isNegated {
			return false
		}
	}
	return true
}

// matchesList reports whether a name matches one of the patterns, and none of those that start with "!".
func matchesList(patterns []string, name string) bool {
	matchesAny := false
	for _, pattern := range patterns {
		pattern, isNegated := strings.CutPrefix(pattern, "!")
		matches, _ := path.Match(strings.ReplaceAll(pattern, "[", `\[`), name)
		if matches && isNegated {
			return false
		}
		matchesAny = matchesAny || matches
	}
	return matchesAny
}

// splitLine returns a line's keyword in lower case, and its arguments without their quotes.
func splitLine(line string) (keyword string, args []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		return "", nil
	}
	rest := strings.TrimLeft(line[end:], " \t=")
	for rest != "" && rest[0] != '#' {
		terminators := " \t"
		if rest[0] == '"' || rest[0] == '\'' {
			terminators = rest[:1]
			rest = rest[1:]
		}
		length := strings.IndexAny(rest+terminators, terminators)
		args = append(args, rest[:length])
		rest = strings.TrimLeft(rest[min(length+1, len(rest)):], " \t")
	}
	return strings.ToLower(line[:end]), args
}
