package docker

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func fullSupport() traits { return traits{cpus: 8, enforces: enforces{true, true, true, true}} }

func defaultLimits() (limits provider.Limits) {
	limits.Memory.Value, limits.CPUs.Value, limits.Pids.Value = 4<<30, 2, 4096
	return limits
}

func TestContainerConfigIsPinned(t *testing.T) {
	rootless := traitsOf(system.Info{SecurityOptions: []string{"name=seccomp", "name=rootless"}, CgroupVersion: "1", MemoryLimit: true})
	selinux := traitsOf(system.Info{SecurityOptions: []string{"name=selinux"}, CgroupVersion: "2", MemoryLimit: true, SwapLimit: true, CPUCfsQuota: true, PidsLimit: true, NCPU: 1})
	var podman podmanInfo
	testrig.Must(t, json.Unmarshal([]byte(`{"host":{"cpus":4,"cgroupVersion":"v2","cgroupControllers":["memory","pids"],"security":{"rootless":true,"selinuxEnabled":true}}}`), &podman))
	for name, engine := range map[string]traits{"default": fullSupport(), "rootless": rootless, "selinux": selinux, "podman": podman.traits()} {
		b := blueprint{traits: engine, labels: "parallel-cc", network: provider.NetworkNone, userName: "dev", user: engine.hostIdentity(Machine{UID: 1234, GID: 100})}
		b.spec = provider.Spec{
			ID: "7ab75130-3839-4b54-853a-b0dc83f8abd7", Owner: "owner", Image: "image", Cache: "/state/cache",
			Mounts: []provider.Mount{{Source: "/checkout", Target: provider.WorkspaceDir, Writable: true}},
		}
		var err error
		b.limits, _, err = engine.fit(defaultLimits())
		testrig.Must(t, err)
		mounts, err := b.hostMounts("/state/support", true, nil)
		testrig.Must(t, err)
		b.mounts, err = engine.binds("linux", mounts)
		testrig.Must(t, err)
		config, host := b.containerConfig()
		encoded, err := json.MarshalIndent(container.CreateRequest{Config: config, HostConfig: host}, "", "  ")
		testrig.Must(t, err)

		// Without the many fields that are unset.
		got := strings.Join(slices.DeleteFunc(strings.SplitAfter(string(encoded)+"\n", "\n"), func(line string) bool {
			_, value, _ := strings.Cut(strings.TrimRight(line, ",\n"), `": `)
			return slices.Contains([]string{"null", `""`, "0", "false"}, value)
		}), "")
		testrig.Golden(t, "container-"+name+".txt", got)
	}
}

func TestOnlyADefaultLimitGivesWay(t *testing.T) {
	weak := traits{cpus: 1, enforces: enforces{cpu: true}}
	fitted, warning, err := weak.fit(defaultLimits())
	testrig.Must(t, err)
	testrig.Equal(t, "limits", fitted, provider.Limits{CPUs: provider.Limit[float64]{Value: 1}})
	testrig.Contains(t, warning, "(memory, process)")

	for want, require := range map[string]func(*provider.Limits){
		"memory limit":  func(l *provider.Limits) { l.Memory.Required = true },
		"process limit": func(l *provider.Limits) { l.Pids.Required = true },
		"--cpus 1":      func(l *provider.Limits) { l.CPUs.Required = true },
	} {
		limits := defaultLimits()
		require(&limits)
		_, _, err := weak.fit(limits)
		testrig.Contains(t, told(err), want)
	}
}

func TestWindowsPaths(t *testing.T) {
	desktop, podman, inWSL := traits{desktop: true}, traits{podman: true}, traits{}
	for _, c := range []struct {
		engine     traits
		path, want string
	}{
		{desktop, `C:\Users\me\a b`, `C:\Users\me\a b`},
		{desktop, `\\wsl$\Debian\home\me`, `\\wsl$\Debian\home\me`},
		{podman, `C:\Users\me`, `C:\Users\me`},
		{podman, `\\wsl$\Debian\home\me`, ""},
		{inWSL, `D:\src\a b`, "/mnt/d/src/a b"},
		{inWSL, `\\?\C:\long`, "/mnt/c/long"},
		{inWSL, `\\WSL.localhost\Debian\home\me`, "/home/me"},
		{inWSL, `\\server\share\x`, ""},
	} {
		got, err := c.engine.enginePath("windows", c.path)
		testrig.Equal(t, c.path, got, c.want)
		testrig.Equal(t, c.path+" is refused", err != nil, c.want == "")
	}
	_, err := podman.binds("linux", []provider.Mount{{Source: "/a,ro=false", Target: "/x"}})
	testrig.Contains(t, told(err), "comma")
}

func TestAccounts(t *testing.T) {
	image := accounts{"root:x:0:0::/root:/bin/sh\nnode:x:1000:50:Node:/home/node:/bin/bash", "root:x:0:\nstaff:x:50:"}
	host := identity{uid: 501, gid: 20, isHost: true}
	for user, want := range map[string]string{"": "501:20", "501": "501:20", "node": "1000:50", "1000": "1000:50", "7": "7:7", "7:staff": "7:50", "root:9": "0:9"} {
		id, err := resolveUser(user, host, image)
		testrig.Must(t, err)
		testrig.Equal(t, user, id.String(), want)
	}
	for hostName, want := range map[string]string{"dev": "dev", "node": "sandbox", "x:0:0\nevil": "sandbox", `CORP\dev`: "sandbox", "": "sandbox", "42": "sandbox"} {
		with, _ := image.including(host, hostName)
		testrig.Equal(t, "passwd", with.Passwd, image.Passwd+table("\n"+want+":x:501:20::/home/sandbox:/bin/sh\n"))
		testrig.Equal(t, "group", with.Group, image.Group+table("\n"+want+":x:20:\n"))
	}
}
