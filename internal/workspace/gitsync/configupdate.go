package gitsync

import (
	"context"
	"slices"
)

// sharedFile, in Dir, holds the host's settings as the sandbox last got them.
const sharedFile = "shared-config"

// configUpdate passes on to a kept sandbox what has changed in the host's settings.
type configUpdate struct {
	// was and next are the private config file before and after.
	was, next string
	// shared is the next content of sharedFile.
	shared string
}

// sharedSettings are those that follow the host. The identity does not, since a flag may have chosen it.
func (r *Repo) sharedSettings() config {
	shared := slices.DeleteFunc(r.config.shareable(), func(s setting) bool {
		section, _, _ := split(s.key)
		return section == "author" || section == "committer"
	})
	return append(shared, r.filterSettings()...)
}

// planConfigUpdate returns nil if the host's settings are unchanged. Keys that the
// host has not changed stay as the sandbox has them.
func (r *Repo) planConfigUpdate(ctx context.Context) (*configUpdate, error) {
	if r.CleanFilter == "" { // an earlier release made the sandbox, and recorded none of this
		return nil, nil
	}
	if err := r.readConfig(ctx); err != nil {
		return nil, err
	}
	now := r.sharedSettings()
	update := &configUpdate{was: readIn(r.Private(), "config"), shared: now.String()}
	given := readIn(r.Dir, sharedFile)
	if update.shared == given {
		return nil, nil
	}
	g, err := r.neutral()
	if err != nil {
		return nil, err
	}
	before, err := parseConfig(ctx, g, given)
	if err != nil {
		return nil, err
	}
	inside, err := parseConfig(ctx, g, update.was)
	if err != nil {
		return nil, err
	}
	isChanged := func(s setting) bool { return !slices.Equal(before.values(s.key), now.values(s.key)) }
	isUnchanged := func(s setting) bool { return !isChanged(s) }
	update.next = slices.Concat(slices.DeleteFunc(inside, isChanged), slices.DeleteFunc(slices.Clone(now), isUnchanged)).String()
	return update, nil
}

// parseConfig has a neutral git read a config file as data.
func parseConfig(ctx context.Context, neutral Git, text string) (config, error) {
	if err := put(neutral.dir, "parsed", text); err != nil {
		return nil, err
	}
	return listConfig(ctx, neutral, "--no-includes", "--file", "parsed")
}

func (c config) values(key string) []string {
	var values []string
	for _, s := range c {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}
