package e2b

import (
	"slices"
	"strconv"

	"parallel-cc/internal/provider"
)

// linkScript is a part of prepareScript, whose remaining arguments are pairs of a link's path and its target. It sets
// $skipped to the index of each link that it leaves out, because the template has files at that path. The script may
// run twice, if its connection is cut.
const linkScript = `shift 3
index=0 skipped=
while [ $# -gt 0 ]; do
	dir=${1%/*}
	rmdir "$1" 2>/dev/null || :
	[ -e "$1" ] || [ -L "$1" ] || { mkdir -p "$dir/" && ln -s "$2" "$1"; } 2>/dev/null || :
	if [ "$(readlink "$1")" = "$2" ]; then
		while [ -n "$dir" ]; do chmod a+x "$dir"; dir=${dir%/*}; done
	else
		skipped="$skipped $index"
	fi
	index=$((index + 1))
	shift 2
done
`

// hostPathPlan says how a sandbox gets the paths of provider.Spec.HostPaths. Each can only be a link.
type hostPathPlan struct {
	provider.HostPathResult
	links []provider.HostPath
}

// planHostPaths is a pure function.
func planHostPaths(spec provider.Spec) (hostPathPlan, error) {
	var plan hostPathPlan
	for _, p := range spec.HostPaths {
		_, reason := spec.CheckHostPath(p)
		if p.Required {
			reason = "the e2b provider does not support that"
		}
		if reason == "" {
			plan.links = append(plan.links, p)
			continue
		}
		if err := plan.Skip(p, reason); err != nil {
			return hostPathPlan{}, err
		}
	}
	return plan, nil
}

// scriptArgs returns the arguments of linkScript.
func (h hostPathPlan) scriptArgs() []string {
	var args []string
	for _, link := range h.links {
		args = append(args, link.Path, link.Target)
	}
	return args
}

// result returns what became of the paths, given the indexes that linkScript has skipped.
func (h hostPathPlan) result(leftOut []string) provider.HostPathResult {
	result := h.HostPathResult
	for i, link := range h.links {
		if slices.Contains(leftOut, strconv.Itoa(i)) {
			skipped := provider.SkippedPath{Path: link.Path, Reason: "the E2B template has its own files there"}
			result.Skipped = append(result.Skipped, skipped)
		}
	}
	return result
}
