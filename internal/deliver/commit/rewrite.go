package commit

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// rewriter takes out of the command's own commits what may not go on the branch.
type rewriter struct {
	*selector
	// replaced maps a commit to what stands for it now. That is "" for a first commit that was dropped.
	replaced map[string]string
	leftOut  LeftOut
}

// rewriteHistory returns the new tip, which is the old one if every commit was fine.
func (s *selector) rewriteHistory(ctx context.Context, tip string) (string, LeftOut, error) {
	if tip == "" {
		return "", nil, nil
	}
	listing, err := s.feed(ctx, tip+"\n"+revisions("^", s.history), "rev-list", "--reverse", "--topo-order", "--parents", "--ignore-missing", "--stdin")
	if err != nil {
		return "", nil, err
	}
	w := rewriter{selector: s, replaced: map[string]string{}, leftOut: LeftOut{}}
	for line := range strings.Lines(listing) {
		commit, parents, _ := strings.Cut(strings.TrimSpace(line), " ")
		replacement, err := w.rewrite(ctx, commit, strings.Fields(parents))
		if err != nil {
			return "", nil, err
		}
		w.replaced[commit] = replacement
	}
	return w.current(tip), w.leftOut, nil
}

func (w rewriter) current(commit string) string {
	if replacement, seen := w.replaced[commit]; seen {
		return replacement
	}
	return commit
}

func (w rewriter) rewrite(ctx context.Context, commit string, oldParents []string) (string, error) {
	content, err := w.readCommit(ctx, commit)
	if err != nil {
		return "", err
	}
	chosen, err := w.selectFrom(ctx, content)
	if err != nil {
		return "", err
	}
	var parents []string
	for _, old := range oldParents {
		if parent := w.current(old); parent != "" && !slices.Contains(parents, parent) {
			parents = append(parents, parent)
		}
	}
	if len(chosen.leftOut) == 0 && slices.Equal(parents, oldParents) {
		return commit, nil
	}
	maps.Copy(w.leftOut, chosen.leftOut)
	if len(parents) <= 1 && len(chosen.leftOut) > 0 {
		parent := strings.Join(parents, "")
		inherited, err := w.readCommit(ctx, parent)
		if err != nil || maps.Equal(inherited, chosen.commit) { // nothing is left of it
			return parent, err
		}
	}
	tree, err := w.writeTree(ctx, chosen.commit)
	if err != nil {
		return "", err
	}
	return w.copyCommit(ctx, commit, tree, parents)
}

// copyCommit keeps the message, the people and the dates. A signature would no longer be valid.
func (g git) copyCommit(ctx context.Context, commit, tree string, parents []string) (string, error) {
	original, err := g.output(ctx, "", "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	headers, message, _ := strings.Cut(original, "\n\n")
	lines := []string{"tree " + tree}
	for _, parent := range parents {
		lines = append(lines, "parent "+parent)
	}
	for line := range strings.SplitSeq(headers, "\n") {
		name, _, _ := strings.Cut(line, " ")
		if name == "author" || name == "committer" || name == "encoding" {
			lines = append(lines, line)
		}
	}
	return g.feed(ctx, strings.Join(lines, "\n")+"\n\n"+message, "hash-object", "-t", "commit", "-w", "--stdin")
}
