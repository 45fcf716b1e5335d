package kube

import (
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// hostPathPlan says how a pod gets the paths of provider.Spec.HostPaths.
type hostPathPlan struct {
	provider.HostPathResult
	// links are created by the guest when it starts.
	links []provider.HostPath
}

// planHostPaths is a pure function. The guest can write only to the pod's volumes, so any other path is a mirror.
func planHostPaths(spec provider.Spec) (hostPathPlan, error) {
	var plan hostPathPlan
	for _, p := range spec.HostPaths {
		if err := plan.add(spec, p); err != nil {
			return hostPathPlan{}, err
		}
	}
	return plan, nil
}

func (h *hostPathPlan) add(spec provider.Spec, p provider.HostPath) error {
	if _, reason := spec.CheckHostPath(p); reason != "" {
		return h.Skip(p, reason)
	}
	inVolume := fsutil.BelowAny([]string{provider.HomeDir, provider.TmpDir}, p.Path)
	switch {
	case inVolume && !p.Required:
		h.links = append(h.links, spec.AsLink(p))
	case !p.CanMirror():
		return h.Skip(p, "the pod's user cannot create a link there")
	case strings.Contains(p.Path, ":"):
		return h.Skip(p, "Kubernetes cannot mount anything at a path with a colon")
	case mayBelongToImage(p.Path):
		return h.Skip(p, "the image may have its own files there, which cannot be checked on Kubernetes")
	default:
		h.Mirrors = append(h.Mirrors, p.Path)
	}
	return nil
}

// guestArgs returns the last arguments of the guest's init. Kubernetes expands $(NAME) in them, and reads $$ as $.
func (h hostPathPlan) guestArgs() []string {
	args := provider.PrepareArgs(h.links, nil)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "$", "$$")
	}
	return args
}

// mayBelongToImage reports whether a path is one at which images commonly have files: a top-level directory, a user's
// home directory, or a path in a system directory. Kubernetes offers no way to look before the pod starts.
func mayBelongToImage(name string) bool {
	systemDirs := []string{
		"app", "bin", "boot", "etc", "go", "lib", "lib32", "lib64", "nix", "opt", "root", "run", "sbin", "usr", "var",
	}
	elements := strings.Split(strings.TrimPrefix(name, "/"), "/")
	isHomeDir := elements[0] == "home" && len(elements) == 2
	isForUsers := strings.HasPrefix(name, "/var/tmp/") || strings.HasPrefix(name, "/var/home/")
	return len(elements) == 1 || isHomeDir || (slices.Contains(systemDirs, elements[0]) && !isForUsers)
}
