package docker

import (
	"fmt"
	"testing"

	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func typicalImageDirs() imageDirs {
	return imageDirs{Dirs: map[string]imageDir{
		"/Users":       {State: dirMissing},
		"/app":         {State: dirMissing},
		"/home":        {State: dirInUse, Mode: 0o755},
		"/home/ubuntu": {State: dirInUse, Mode: 0o750, UID: 1000, GID: 1000},
		"/lib":         {State: notADir},
		"/opt":         {State: dirEmpty, Mode: 0o755},
		"/root":        {State: dirInUse, Mode: 0o700},
		"/tmp":         {State: dirEmpty, Mode: 0o777},
		"/usr":         {State: dirInUse, Mode: 0o755},
		"/usr/src":     {State: dirInUse, Mode: 0o755},

		"/home/ubuntu/app": {State: dirMissing},
		"/root/app":        {State: dirMissing},
	}}
}

func TestHostPathsAreLinksWhereverPossible(t *testing.T) {
	t.Parallel()
	const link, mirror, skipped = "1 links, 0 mirrors, tmpfs ", "0 links, 1 mirrors, tmpfs ", "0 links, 0 mirrors, tmpfs []"
	for _, c := range []struct {
		path     string
		uid      int
		readOnly bool
		want     string
	}{
		{"/Users/me/app", 1000, false, link + "[/Users/me]"},
		{"/Users/me/app", 0, false, link + "[]"},
		{"/Users/me/app", 0, true, link + "[/Users/me]"},
		{"/tmp/a/app", 1000, false, link + "[]"},
		{"/tmp/a/app", 1000, true, link + "[]"},
		{"/home/sandbox/app", 1000, true, link + "[]"},
		{"/home/ubuntu/app", 1000, false, link + "[]"},
		{"/home/ubuntu/app", 1000, true, mirror + "[]"},
		{"/home/ubuntu/app", 1001, false, link + "[/home/ubuntu]"},
		{"/root/app", 1000, false, link + "[/root]"},
		{"/root/app", 0, false, link + "[]"},
		{"/app", 1000, false, mirror + "[]"},
		{"/opt", 1000, false, mirror + "[]"},
		{"/opt/app", 1000, false, mirror + "[]"},
		{"/usr/src", 1000, false, skipped},
		{"/lib/app", 1000, false, skipped},
		{"/workspace/app", 1000, false, skipped},
		{"/home", 1000, false, skipped},
		{"/home/sandbox/.cache/app", 1000, false, skipped},
	} {
		hostPath := provider.HostPath{Path: c.path, Source: c.path, Target: provider.WorkspaceDir}
		container := &containerPlan{
			spec: provider.Spec{HostPaths: []provider.HostPath{hostPath}, ReadOnly: c.readOnly},
			user: identity{uid: c.uid, gid: c.uid},
		}
		testrig.Equal(t, "the unknown path", typicalImageDirs().nextUnknown(hostPathTargets(container.spec)), "")
		plan, err := planHostPaths(container, typicalImageDirs())
		testrig.Must(t, err)
		got := fmt.Sprintf("%d links, %d mirrors, tmpfs %v", len(plan.links), len(plan.Mirrors), plan.parents)
		testrig.Equal(t, fmt.Sprint(c), got, c.want)

		container.spec.HostPaths[0].Required = true
		plan, err = planHostPaths(container, typicalImageDirs())
		testrig.Equal(t, "refused if required: "+c.path, err != nil, c.want == skipped)
		testrig.Equal(t, "a mirror if required: "+c.path, len(plan.Mirrors) == 1, c.want != skipped)
	}
}

func TestAMirrorRepeatsEveryMountOfTheWorkspace(t *testing.T) {
	t.Parallel()
	mounts := []mount.Mount{
		{Source: "volume", Target: "/workspace"},
		{Source: "blank", Target: "/workspace/.env", ReadOnly: true},
		{Source: "/src", Target: "/src"},
		{Source: "/src/app/.git", Target: "/src/app/.git"},
	}
	got := ""
	for _, m := range withMirrors(mounts, []string{"/src/app"}) {
		got += fmt.Sprintln(m.Source, m.Target, m.ReadOnly)
	}
	testrig.Equal(t, "the mounts", got, "volume /workspace false\nblank /workspace/.env true\n/src /src false\n"+
		"volume /src/app false\nblank /src/app/.env true\n")
}
