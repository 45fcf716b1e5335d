package gitsync

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// readObjects returns the content of those objects that exist, by ID.
func (g Git) readObjects(ctx context.Context, oids []string) (map[string]string, error) {
	contents := map[string]string{}
	if len(oids) == 0 {
		return contents, nil
	}
	output, err := g.RunWithInput(ctx, joinLines(oids), "cat-file", "--batch=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	for output != "" {
		header, rest, _ := strings.Cut(output, "\n")
		oid, sizeText, _ := strings.Cut(header, " ")
		if sizeText == "missing" {
			output = rest
			continue
		}
		size, err := strconv.Atoi(sizeText)
		if err != nil || size > len(rest) {
			return nil, errors.New("git cat-file: unexpected output")
		}
		contents[oid] = rest[:size]
		output = strings.TrimPrefix(rest[size:], "\n")
	}
	return contents, nil
}

// objectTypes maps the IDs of objects that exist to "commit", "tree", "blob" or "tag".
type objectTypes map[string]string

func (t objectTypes) exists(oid string) bool { return t[oid] != "" }

func (t objectTypes) isCommit(oid string) bool { return t[oid] == "commit" }

// existing returns those of oids that exist, sorted and without duplicates.
func (t objectTypes) existing(oids []string) []string {
	return slices.DeleteFunc(sortedSet(oids), func(oid string) bool { return !t.exists(oid) })
}

func (g Git) readObjectTypes(ctx context.Context, oids []string) (objectTypes, error) {
	listing, err := g.RunWithInput(ctx, joinLines(oids), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return nil, err
	}
	types := objectTypes{}
	for line := range strings.Lines(listing) {
		if oid, kind, _ := strings.Cut(strings.TrimSpace(line), " "); kind != "missing" {
			types[oid] = kind
		}
	}
	return types, nil
}

// readTree returns the files of a commit as index entries.
func (g Git) readTree(ctx context.Context, commit string) (gitdir.Index, error) {
	listing, err := g.Run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	index := gitdir.Index{}
	for _, line := range SplitNUL(listing) {
		// Each line is "MODE TYPE ID", a tab and the path.
		header, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(header)
		mode, err := strconv.ParseUint(fields[0], 8, 32)
		if err != nil {
			return nil, err
		}
		index[name] = &gitdir.Stages{{Mode: uint32(mode), OID: fields[2]}}
	}
	return index, nil
}
