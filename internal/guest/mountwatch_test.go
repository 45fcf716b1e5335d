//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// mountinfoText returns a mount table with the given mount points.
func mountinfoText(points ...string) string {
	var text strings.Builder
	for _, point := range points {
		fmt.Fprintf(&text, "36 35 98:0 / %s ro - ext4 /dev/root rw\n", point)
	}
	return text.String()
}

func TestAWatchedMountIsLostWhenItLeavesTheTable(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		mayBeDeleted bool
		isDeleted    bool
		wantLost     bool
	}{
		"unmounted":                     {wantLost: true},
		"deleted":                       {isDeleted: true, wantLost: true},
		"unmounted, but may be deleted": {mayBeDeleted: true, wantLost: true},
		"deleted, and may be deleted":   {mayBeDeleted: true, isDeleted: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newTree(t, map[string]string{"secret": "", "mountinfo": ""})
			mount := newWatchedMount(tunnel.WatchedMount{
				Path:         tunnel.Raw(dir + "/secret"),
				MayBeDeleted: test.mayBeDeleted,
			})
			mountinfo, err := os.OpenFile(dir+"/mountinfo", os.O_RDWR, 0)
			Must(t, err)
			defer mountinfo.Close()
			_, err = mountinfo.WriteString(mountinfoText("/", mount.resolved))
			Must(t, err)

			watcher := &mountWatcher{mountinfo: mountinfo}
			missing, err := watcher.add([]watchedMount{mount, {resolved: dir + "/never-mounted"}})
			Must(t, err)
			Equal(t, "the missing mounts", fmt.Sprint(missing), "[1]")
			Equal(t, "lost while in place", watcher.detectLoss(), false)

			Must(t, mountinfo.Truncate(int64(len(mountinfoText("/")))))
			if test.isDeleted {
				Must(t, os.Remove(mount.path))
			}
			Equal(t, "lost", watcher.detectLoss(), test.wantLost)
			if test.wantLost {
				assertFailure(t, watcher.lostError(), tunnel.MountLost, mount.path)
			}
		})
	}
}

func TestOnlyAVariantThatIsAnotherFileIsABypass(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"mounted": "", "other": ""})
	Must(t, os.Link(dir+"/mounted", dir+"/same"))
	for variant, want := range map[string]bool{"missing": false, "same": false, "other": true} {
		mount := tunnel.WatchedMount{
			Path:         tunnel.Raw(dir + "/mounted"),
			CaseVariants: []tunnel.Raw{tunnel.Raw(dir + "/" + variant)},
		}
		Equal(t, variant, findBypass(mount) != "", want)
	}
}
