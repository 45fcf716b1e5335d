package docker

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"parallel-cc/internal/accounts"
)

// overflowID is what the kernel reports for a group that has no id in the current user namespace.
const overflowID = 65534

// hostGroup is one of the supplementary groups of the host's user.
type hostGroup struct {
	id int
	// name is empty unless the group is in the host's /etc/group. A directory service would be too slow to ask.
	name string
}

// isPrivileged reports whether a group is one that administers the host, and not one that shares files. A sandbox could
// use such a group on a socket or a log that a mount exposes, or leave a set-group-ID program for it in the checkout.
func (g hostGroup) isPrivileged() bool {
	return g.id == 0 || slices.Contains([]string{
		"root", "wheel", "sudo", "admin", "adm", "systemd-journal", "shadow", "disk", "kmem", "ssl-cert",
		"docker", "podman", "lxd", "incus", "incus-admin", "libvirt", "kvm", "microk8s",
	}, g.name)
}

// unprivilegedGroups returns the supplementary groups of the host's user that a sandbox gets, so that it can read the
// same mounted files. engineGroups own an engine's socket, and are left out whatever their names are.
func unprivilegedGroups(m Machine, ids, engineGroups []int) []hostGroup {
	content, _ := os.ReadFile(filepath.Join(m.Root, "etc/group"))
	var groups []hostGroup
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		group := hostGroup{id: id}
		if _, row, _ := accounts.File(content).Find(strconv.Itoa(id)); row != nil {
			group.name = row[accounts.NameField]
		}
		isUsable := id != m.GID && id != overflowID && id <= math.MaxInt32
		if isUsable && !group.isPrivileged() && !slices.Contains(engineGroups, id) {
			groups = append(groups, group)
		}
	}
	return groups
}

// addHostGroups gives the host's user their supplementary groups, and returns users with a name for each.
func (p planner) addHostGroups(plan *containerPlan, users accounts.Files) accounts.Files {
	api := p.engine.api
	ids, _ := os.Getgroups()
	// Root needs no groups, and on another machine the ids mean something else.
	if len(ids) == 0 || plan.user.uid == 0 || !plan.engine.runsOnHost(api.machine, api.endpoint) {
		return users
	}
	engineGroups := owningGroups(engineSockets(api.machine, api.endpoint))
	for _, group := range unprivilegedGroups(api.machine, ids, engineGroups) {
		users = users.WithGroup(group.id, group.name, plan.userName)
		if id := strconv.Itoa(group.id); !slices.Contains(plan.groups, id) {
			plan.groups = append(plan.groups, id)
		}
	}
	return users
}
