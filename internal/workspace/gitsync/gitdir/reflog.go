package gitdir

import (
	"regexp"
	"slices"
	"strings"
)

// maxReflogLine is the length from which a line of a reflog is dropped.
const maxReflogLine = 8192

// ReflogEntry is one line of a reflog.
type ReflogEntry struct {
	// From and To are the ref's values before and after the change.
	From, To string
	// Committer holds a name, an email address and a time.
	Committer string
	Message   string
}

// Reflog is a list of entries, oldest first.
type Reflog []ReflogEntry

// ParseReflog parses the text of a reflog, and drops the lines that git would not have written.
func ParseReflog(text string) Reflog {
	if text == "" {
		return nil
	}
	const (
		committer = `[^<>\x00-\x1f]*<[^<>\x00-\x1f]*> \d{1,12} [+-]\d{4}`
		message   = `[^\x00-\x1f]*`
	)
	pattern := regexp.MustCompile(`^(\w+) (\w+) (` + committer + `)(?:\t(` + message + `))?$`)
	var log Reflog
	for line := range strings.Lines(text) {
		if len(line) >= maxReflogLine {
			continue
		}
		match := pattern.FindStringSubmatch(strings.TrimSuffix(line, "\n"))
		if match != nil && IsOID(match[1]) && IsOID(match[2]) {
			log = append(log, ReflogEntry{From: match[1], To: match[2], Committer: match[3], Message: match[4]})
		}
	}
	return log
}

// ParseReflogListing parses the output of `git log --walk-reflogs` in the format of a reflog. Git lists the newest
// entry first and cannot print an entry's old value, so From is taken from the previous entry.
func ParseReflogListing(listing string) Reflog {
	log := ParseReflog(listing)
	slices.Reverse(log)
	for i := range log {
		if i == 0 {
			log[i].From = strings.Repeat("0", len(log[i].To))
		} else {
			log[i].From = log[i-1].To
		}
	}
	return log
}

// String returns the text of the reflog's file.
func (l Reflog) String() string {
	var text strings.Builder
	for _, entry := range l {
		text.WriteString(entry.From + " " + entry.To + " " + entry.Committer + "\t" + entry.Message + "\n")
	}
	return text.String()
}

// Tip returns the value that the newest entry gave the ref, or "" if there is no entry.
func (l Reflog) Tip() string {
	if len(l) == 0 {
		return ""
	}
	return l[len(l)-1].To
}

// Without returns the entries of l that other lacks. An entry of other cancels only one equal entry of l. The
// comparison ignores From, which git rewrites when it deletes an entry.
func (l Reflog) Without(other Reflog) Reflog {
	type key struct{ to, message string }
	unmatched := map[key]int{}
	for _, entry := range other {
		unmatched[key{entry.To, entry.Message}]++
	}
	var rest Reflog
	for _, entry := range l {
		k := key{entry.To, entry.Message}
		if unmatched[k] > 0 {
			unmatched[k]--
			continue
		}
		rest = append(rest, entry)
	}
	return rest
}

// LastSwitch returns the message of the newest entry that records a change of branch, or "".
func (l Reflog) LastSwitch() string {
	for _, entry := range slices.Backward(l) {
		if strings.HasPrefix(entry.Message, "checkout: moving from ") {
			return entry.Message
		}
	}
	return ""
}
