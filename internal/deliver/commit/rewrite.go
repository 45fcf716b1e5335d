package commit

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// rewriter copies the command's own commits without the changes that may not go on the branch.
type rewriter struct {
	repo     repo
	selector *selector
	// replacements maps each commit visited to the commit that takes its place. A dropped root commit maps to "".
	replacements map[string]string
	// stripped holds the paths that have been removed so far.
	stripped LeftOut
}

// rewriteHistory rewrites the commits that the run made up to tip. It returns the new tip, which is the old one if no
// commit had to change, and the paths that it removed.
func rewriteHistory(ctx context.Context, selector *selector, tip string) (string, LeftOut, error) {
	if tip == "" {
		return "", nil, nil
	}
	w := rewriter{repo: selector.repo, selector: selector, replacements: map[string]string{}, stripped: LeftOut{}}
	runsCommits := tip + "\n" + revisionLines("^", selector.rules.otherTips)
	listing, err := w.repo.runWithInput(ctx, runsCommits,
		"rev-list", "--reverse", "--topo-order", "--parents", "--ignore-missing", "--stdin")
	if err != nil {
		return "", nil, err
	}
	for line := range strings.Lines(listing) {
		commit, parents, _ := strings.Cut(strings.TrimSpace(line), " ")
		replacement, err := w.rewriteCommit(ctx, commit, strings.Fields(parents))
		if err != nil {
			return "", nil, err
		}
		w.replacements[commit] = replacement
	}
	return w.replacementOf(tip), w.stripped, nil
}

// replacementOf returns the commit that takes the place of commit. One that the run did not make stands for itself.
func (w rewriter) replacementOf(commit string) string {
	if replacement, visited := w.replacements[commit]; visited {
		return replacement
	}
	return commit
}

// newParents returns the replacements of a commit's parents, without duplicates and without dropped root commits.
func (w rewriter) newParents(oldParents []string) []string {
	var parents []string
	for _, old := range oldParents {
		parent := w.replacementOf(old)
		if parent != "" && !slices.Contains(parents, parent) {
			parents = append(parents, parent)
		}
	}
	return parents
}

// rewriteCommit returns the replacement of a commit whose parents have been visited. That is the commit itself if it
// needs no change, and its parent if all its changes are removed.
func (w rewriter) rewriteCommit(ctx context.Context, commit string, oldParents []string) (string, error) {
	content, err := w.repo.readCommit(ctx, commit)
	if err != nil {
		return "", err
	}
	selected, err := w.selector.selectFrom(ctx, content)
	if err != nil {
		return "", err
	}
	parents := w.newParents(oldParents)
	if len(selected.leftOut) == 0 && slices.Equal(parents, oldParents) {
		return commit, nil
	}
	maps.Copy(w.stripped, selected.leftOut)
	if len(parents) <= 1 && len(selected.leftOut) > 0 {
		parent := strings.Join(parents, "") // A root commit has the parent "".
		parentContent, err := w.repo.readCommit(ctx, parent)
		if err != nil {
			return "", err
		}
		if maps.Equal(parentContent, selected.commit) {
			return parent, nil
		}
	}
	tree, err := w.repo.writeTree(ctx, selected.commit)
	if err != nil {
		return "", err
	}
	return w.repo.copyCommit(ctx, commit, tree, parents)
}

// copyCommit stores a copy of a commit with another tree and other parents, and returns its id. The message, author,
// committer and dates are kept. A signature is dropped, because it would no longer be valid.
func (g git) copyCommit(ctx context.Context, commit, tree string, parents []string) (string, error) {
	original, err := g.rawOutput(ctx, "", "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	oldHeaders, message, _ := strings.Cut(original, "\n\n")
	headers := []string{"tree " + tree}
	for _, parent := range parents {
		headers = append(headers, "parent "+parent)
	}
	for header := range strings.SplitSeq(oldHeaders, "\n") {
		name, _, _ := strings.Cut(header, " ")
		if name == "author" || name == "committer" || name == "encoding" {
			headers = append(headers, header)
		}
	}
	object := strings.Join(headers, "\n") + "\n\n" + message
	return g.runWithInput(ctx, object, "hash-object", "-t", "commit", "-w", "--stdin")
}
