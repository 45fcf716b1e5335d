package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
)

// pruneDocument says what `sandbox prune` did. Its lists are never null, but Images may be absent.
type pruneDocument struct {
	Success bool               `json:"success"`
	Removed []sandbox.Leftover `json:"removed"`
	// Pending holds the runs that were not removed, because they have pending changes.
	Pending []sandbox.Leftover `json:"waiting"`
	// Caches holds the checkouts whose caches were removed.
	Caches []string `json:"caches"`
	// Images holds the unpacked images that were removed.
	Images []provider.PrunedImage `json:"images,omitempty"`
	// Expired counts the finished runs whose records and logs --history removed.
	Expired int `json:"forgotten,omitempty"`
}

func newPruneDocument(leftovers []sandbox.Leftover, caches []string, expired int) pruneDocument {
	document := pruneDocument{
		Success: true,
		Removed: []sandbox.Leftover{},
		Pending: []sandbox.Leftover{},
		Caches:  append([]string{}, caches...),
		Expired: expired,
	}
	for _, leftover := range leftovers {
		if leftover.Checkout != "" {
			document.Pending = append(document.Pending, leftover)
		} else {
			document.Removed = append(document.Removed, leftover)
		}
	}
	return document
}

func printPruned(out output, document pruneDocument) error {
	if out.json {
		return printJSON(out.stdout, document)
	}
	var lines table
	for _, leftover := range document.Removed {
		lines.add("cleaned up after run " + leftover.ID.Short())
	}
	for _, leftover := range document.Pending {
		lines.add(fmt.Sprintf("run %s has pending changes for %s; "+
			"use `parallel-cc sandbox apply %[1]s` or `parallel-cc sandbox discard %[1]s`",
			leftover.ID.Short(), leftover.Checkout))
	}
	for _, checkout := range document.Caches {
		lines.add("removed the cache of " + checkout)
	}
	for _, image := range document.Images {
		lines.add(describePrunedImage(image))
	}
	if document.Expired > 0 {
		lines.add("removed the records and logs of " + countOf(document.Expired, "finished run"))
	}
	if len(lines) == 0 {
		out.log.Infof("nothing to remove")
	}
	return lines.print(out.stdout)
}

func describePrunedImage(image provider.PrunedImage) string {
	name := cmp.Or(strings.Join(image.Names, ", "), image.ID)
	return fmt.Sprintf("removed the unpacked image %s (%s)", name, units.BytesSize(float64(image.Size)))
}
