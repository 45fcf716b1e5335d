package docker

import (
	"errors"
	"fmt"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// newTestTranslator returns the translator of a container whose files are below the returned directory.
func newTestTranslator(t *testing.T) (*pathTranslator, string) {
	root := testrig.TempDir(t)
	for _, name := range []string{"work/deps/x", "work/hidden/x", "host/docker.sock", "docker.sock", "memory/x", "empty/x"} {
		testrig.Write(t, root+"/"+name, "")
	}
	mounts := []container.MountPoint{
		{Source: "/engine/deps", Destination: root + "/work/deps", RW: true},
		{Source: "/engine/hidden", Destination: root + "/work/hidden", RW: true},
		{Source: "/engine/work", Destination: root + "/work", RW: true},
		{Source: "/run/docker.sock", Destination: root + "/docker.sock", RW: true},
		{Source: "/run", Destination: root + "/host"},
		{Destination: root + "/memory", RW: true},
		{Source: "/engine/rootfs", Destination: root, RW: true},
	}
	mountPointOf := func(file string) string {
		for _, m := range mounts {
			if _, inside := fsutil.Within(m.Destination, file); inside {
				return m.Destination
			}
		}
		return "/"
	}
	return &pathTranslator{mountPointOf: mountPointOf, mounts: mounts}, root
}

func TestNestedMountsAreTranslatedUnlessHidden(t *testing.T) {
	t.Parallel()
	translator, root := newTestTranslator(t)
	mounts, err := translator.translateMounts([]provider.Mount{
		{Source: root + "/work", Target: "/workspace", Writable: true},
		{Source: root + "/empty", Target: "/workspace/hidden"},
	}, []string{root + "/docker.sock"})
	testrig.Must(t, err)
	got := ""
	for _, m := range mounts {
		got += fmt.Sprintln(m.Source, m.Target, m.Writable)
	}
	testrig.Equal(t, "the mounts", got,
		"/engine/work /workspace true\n/engine/rootfs/empty /workspace/hidden false\n/engine/deps /workspace/deps true\n")
}

func TestTranslationRefusesSocketsAndUnsharedPaths(t *testing.T) {
	t.Parallel()
	translator, root := newTestTranslator(t)
	sockets := []string{root + "/docker.sock"}
	_, err := translator.translateMounts([]provider.Mount{{Source: root + "/host", Target: "/data"}}, sockets)
	testrig.Contains(t, fmt.Sprint(err), "would expose a container engine's socket")
	_, err = translator.translateMounts([]provider.Mount{{Source: root + "/memory", Target: "/data"}}, sockets)
	testrig.Equal(t, "a tmpfs leads to a copy", errors.Is(err, provider.ErrBindUnavailable), true)
}

func TestOnlyTheMountedPartOfAVolumeIsTranslated(t *testing.T) {
	t.Parallel()
	requested := []mount.Mount{{Target: "/data/", VolumeOptions: &mount.VolumeOptions{Subpath: "job1"}}}
	points := mountPoints(container.InspectResponse{
		ContainerJSONBase: &container.ContainerJSONBase{HostConfig: &container.HostConfig{Mounts: requested}},
		Mounts:            []container.MountPoint{{Source: "/volume", Destination: "/data"}, {Source: "/volume", Destination: "/all"}},
	})
	testrig.Equal(t, "the sources", points[0].Source+" "+points[1].Source, "/volume/job1 /volume")
}
