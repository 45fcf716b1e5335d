//go:build unix

package docker

import "syscall"

// owningGroups returns the group of each file that exists.
func owningGroups(files []string) []int {
	var groups []int
	for _, file := range files {
		var stat syscall.Stat_t
		if syscall.Stat(file, &stat) == nil {
			groups = append(groups, int(stat.Gid))
		}
	}
	return groups
}
