package kube

import (
	"strconv"
	"strings"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// defaultUID is the uid and gid of the first ordinary user in most images.
const defaultUID = 1000

// validateSpec refuses the settings that this provider cannot honour.
func validateSpec(spec provider.Spec) error {
	refuse := remote.RefuseSetting
	switch {
	case len(spec.Mounts) > 0:
		return refuse("mount", "a Kubernetes pod cannot mount the host's files", remote.MountHint)
	case spec.Limits.Pids.Required:
		return refuse("pids", "the kubernetes provider does not support a process limit",
			"run without --pids; the node's own podPidsLimit applies")
	case !remote.IsKnownNetwork(spec.Network):
		return refuse("network", "the kubernetes provider does not support the network "+spec.Network,
			"use --network none, or --network bridge for the cluster's network")
	}
	if err := remote.ValidateLabels(spec.Labels, labelPrefix); err != nil {
		return err
	}
	if _, ok := parseUser(spec.User); !ok {
		return refuse("user", "the kubernetes provider needs a numeric user that is not root",
			"use UID or UID:GID with a UID above 0, such as --user 1000")
	}
	return nil
}

// podUser is the user who runs a pod's container.
type podUser struct{ uid, gid int64 }

// parseUser reads a Spec.User, and reports whether a restricted pod can run as that user.
func parseUser(text string) (podUser, bool) {
	if text == "" {
		return podUser{uid: defaultUID, gid: defaultUID}, true
	}
	uidText, gidText, hasGroup := strings.Cut(text, ":")
	if !hasGroup {
		gidText = uidText
	}
	uid, uidErr := strconv.ParseInt(uidText, 10, 32)
	gid, gidErr := strconv.ParseInt(gidText, 10, 32)
	return podUser{uid: uid, gid: gid}, uidErr == nil && gidErr == nil && uid > 0 && gid >= 0
}
