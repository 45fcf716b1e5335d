package gitsync

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// warnOfUnsignedCommits tells a user who signs every commit that the sandbox, which has no key, has made some without a
// signature. It must run before the host's refs move. It ignores errors, because no work depends on it.
func (im *importer) warnOfUnsignedCommits(ctx context.Context) {
	commits := im.report.outcome.Commits
	if len(commits) == 0 || !im.repo.config.IsTrue("commit.gpgsign") {
		return
	}
	// The commits that a remote-tracking ref has are most likely other people's, which the sandbox only fetched.
	fetched := maps.Clone(im.changes.sandbox.Refs)
	maps.DeleteFunc(fetched, func(name, _ string) bool { return !strings.HasPrefix(name, remoteRefPrefix) })
	var oids []string
	for _, commit := range commits {
		oids = append(oids, commit.ID)
	}
	revisions := im.host.newRevisions(slices.Concat(oids, excludeRevisions(fetched)))
	listing, _ := im.neutral.RunWithInput(ctx, revisions,
		"rev-list", "--topo-order", "--max-count=1000", "--ignore-missing", "--stdin")
	made := strings.Fields(listing)
	contents, err := im.neutral.readObjects(ctx, made)
	if err != nil {
		return
	}
	unsigned := slices.DeleteFunc(made, func(oid string) bool { return isSigned(contents[oid]) })
	if len(unsigned) == 0 {
		return
	}
	start := "--root"
	if parents := parseParents(contents[unsigned[len(unsigned)-1]]); len(parents) > 0 {
		start = parents[0][:12]
	}
	im.report.notef("commit.gpgsign is set, but the commits made in the sandbox are unsigned, "+
		"because your key stays on the host; to sign them, run "+
		"`git rebase --force-rebase --rebase-merges --gpg-sign %s` on their branch", start)
}

// isSigned reports whether the content of a commit object has a signature.
func isSigned(commit string) bool {
	header, _, _ := strings.Cut(commit, "\n\n")
	return strings.Contains(header, "\ngpgsig")
}
