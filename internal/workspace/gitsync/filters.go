package gitsync

import "slices"

// HostFilters returns the names of the clean filters that only the host can
// run. A file whose filter attribute is one of them cannot be staged in a sandbox.
func (r *Repo) HostFilters() []string {
	var names []string
	for _, s := range r.config {
		section, filter, name := split(s.key)
		if section == "filter" && filter != "lfs" && (name == "clean" || name == "process") && r.config.get(s.key) != "" {
			names = append(names, filter)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// filterSettings puts the guest in the place of each of the host's filters. A filter
// may redact or encrypt, so the guest lets git compare a changed file, and never store it.
func (r *Repo) filterSettings() config {
	var settings config
	for _, s := range r.config {
		if keyPattern(s.key) == "filter.*.required" {
			settings = append(settings, s)
		}
	}
	if r.config.get("filter.lfs.clean") != "" { // otherwise the host takes such files as they are
		settings = append(settings,
			setting{key: "filter.lfs.clean", value: r.LFSFilter + " clean"},
			setting{key: "filter.lfs.smudge", value: r.LFSFilter + " smudge"})
	}
	for _, filter := range r.HostFilters() {
		prefix := "filter." + filter + "."
		// Git ignores the failure of a filter that is not required.
		settings = append(settings,
			setting{key: prefix + "clean", value: r.CleanFilter + " %f"},
			setting{key: prefix + "required", value: "true"})
		if !r.config.isTrue(prefix + "required") {
			settings = append(settings, setting{key: prefix + "smudge", value: "cat"})
		}
	}
	return settings
}
