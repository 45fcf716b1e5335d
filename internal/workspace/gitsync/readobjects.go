package gitsync

import (
	"context"
	"errors"
	"strconv"
	"strings"
)

// readObjects returns the content of those objects that exist.
func (g Git) readObjects(ctx context.Context, oids []string) (map[string]string, error) {
	contents := map[string]string{}
	if len(oids) == 0 {
		return contents, nil
	}
	output, err := g.Feed(ctx, lines(oids), "cat-file", "--batch=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	for output != "" {
		header, rest, _ := strings.Cut(output, "\n")
		oid, length, _ := strings.Cut(header, " ")
		if length == "missing" {
			output = rest
			continue
		}
		size, err := strconv.Atoi(length)
		if err != nil || size > len(rest) {
			return nil, errors.New("git cat-file: unexpected output")
		}
		contents[oid] = rest[:size]
		output = strings.TrimPrefix(rest[size:], "\n")
	}
	return contents, nil
}

// readTree returns the files of a commit as index entries.
func (g Git) readTree(ctx context.Context, commit string) (map[string]*stages, error) {
	listing, err := g.Run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	entries := map[string]*stages{}
	for _, line := range SplitNUL(listing) {
		header, name, _ := strings.Cut(line, "\t")
		words := strings.Fields(header)
		mode, err := strconv.ParseUint(words[0], 8, 32)
		if err != nil {
			return nil, err
		}
		entries[name] = &stages{{mode: uint32(mode), oid: words[2]}}
	}
	return entries, nil
}
