package gitsync

import (
	"context"
	"slices"
	"strings"
)

// ParkedRefs are refs under refs/parallel-cc/ in one repository, whose run may be long gone.
type ParkedRefs struct {
	Checkout, CommonDir string
	Names               []string
}

func (p ParkedRefs) git() Git { return hostGit(p.Checkout, p.CommonDir) }

// Check returns those that still exist, and those of them that no ref of the user's leads to.
func (p ParkedRefs) Check(ctx context.Context) (existing, unmerged []string, err error) {
	listing, err := p.git().Run(ctx, "for-each-ref", "--format=%(refname)", "refs/parallel-cc/")
	if err != nil {
		return nil, nil, err
	}
	for name := range strings.SplitSeq(listing, "\n") {
		if !slices.Contains(p.Names, name) {
			continue
		}
		existing = append(existing, name)
		own, err := p.git().Run(ctx, "rev-list", "--max-count=1", name, "--not", "--exclude=refs/parallel-cc/*", "--all", "--")
		if err != nil {
			return nil, nil, err
		}
		if own != "" {
			unmerged = append(unmerged, name)
		}
	}
	return existing, unmerged, nil
}

// Delete removes them.
func (p ParkedRefs) Delete(ctx context.Context) error {
	var commands []string
	for _, name := range p.Names {
		commands = append(commands, "delete "+name)
	}
	_, err := p.git().Feed(ctx, lines(commands), "update-ref", "--no-deref", "--stdin")
	return err
}
