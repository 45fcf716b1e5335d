package run

import (
	"fmt"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

func TestMountsBelowTheHostPathMoveToTheWorkspace(t *testing.T) {
	t.Parallel()
	top := testrig.TempDir(t)
	for _, c := range []struct {
		checkout string
		mount    provider.Mount
		want     string
	}{
		{top, provider.Mount{Source: "/big", Target: top + "/data"}, "[/workspace/data]"},
		{top, provider.Mount{Source: top + "/data", Target: top + "/data", AtHostPath: true}, "[/workspace/data]"},
		{top, provider.Mount{Source: top, Target: top}, "[]"},
		{top, provider.Mount{Source: top, Target: top, AtHostPath: true}, "is the checkout"},
		{top, provider.Mount{Source: "/tmp", Target: "/tmp", AtHostPath: true}, "would cover the sandbox's /tmp"},
		{"/workspace/app", provider.Mount{Source: "/big", Target: "/workspace/app/data"}, "[/workspace/app/data]"},
	} {
		hostPaths := workspace.NewCheckout(c.checkout, c.checkout).HostPaths("")
		mounts, err := adaptMounts([]provider.Mount{c.mount}, c.checkout, hostPaths)
		var targets []string
		for _, m := range mounts {
			targets = append(targets, m.Target)
		}
		if err != nil {
			testrig.Contains(t, err.Error(), c.want)
			continue
		}
		testrig.Equal(t, c.mount.Target, fmt.Sprint(targets), c.want)
	}
}
