package gitsync

import (
	"context"
	"strings"
)

// maxListed bounds the commits that an import names.
const maxListed = "1000"

// Commit is one that a sandbox made. Its subject is the sandbox's text.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// listCommits only informs, so its failure is none of the import's.
func (m *merger) listCommits(ctx context.Context) {
	var revisions []string
	add := func(oid, before string) {
		if oid != before && m.types[oid] == "commit" {
			revisions = append(revisions, oid)
		}
	}
	add(m.sandbox.head.commit, m.base.head.commit)
	for name, oid := range m.sandbox.refs {
		if strings.HasPrefix(name, "refs/heads/") {
			add(oid, m.base.refs[name])
		}
	}
	if len(revisions) == 0 {
		return
	}
	for _, oid := range m.base.refs {
		revisions = append(revisions, "^"+oid)
	}
	if m.base.head.commit != "" {
		revisions = append(revisions, "^"+m.base.head.commit)
	}
	listing, _ := m.neutral.Feed(ctx, lines(revisions), "log", "-z", "--format=%H %<(200,trunc)%s", "--max-count="+maxListed, "--ignore-missing", "--stdin")
	for _, line := range SplitNUL(listing) {
		id, subject, _ := strings.Cut(line, " ")
		m.Commits = append(m.Commits, Commit{id, strings.TrimSpace(subject)})
	}
}
