//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestOnlyCommandsThatStoreNothingGetAnUnfilteredFile(t *testing.T) {
	for command, want := range map[string]bool{
		"status": true, "-C sub --no-pager diff": true, "commit -qm -a": true, "commit --amend --no-edit": true,
		"commit --message x --file=-": true, "update-index -q --refresh": true, "switch main": true,
		"": false, "add .": false, "-c status add .": false, "commit -qam x": false, "commit -m x file": false, "commit --al": false,
		"stash": false, "update-index --refresh file": false, "checkout -m main": false, "hash-object -w file": false, "unknown": false,
	} {
		if got := onlyCompares(skipGitOptions(strings.Fields(command))); got != want {
			t.Errorf("git %s: got %v, want %v", command, got, want)
		}
	}
}
