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

func TestContainerConfigIsPinned(t *testing.T) {
	t.Parallel()
	var podman podmanInfo
	testrig.Must(t, json.Unmarshal([]byte(`{"host": {
		"cpus": 4, "cgroupVersion": "v2", "cgroupControllers": ["memory", "pids"],
		"security": {"rootless": true, "selinuxEnabled": true}
	}}`), &podman))
	for name, info := range map[string]engineInfo{
		"default": {CPUs: 8, Enforces: enforcedLimits{Memory: true, Swap: true, CPU: true, Pids: true}},
		"rootless": infoFromDocker(system.Info{
			SecurityOptions: []string{"name=seccomp", "name=rootless"}, CgroupVersion: "1", MemoryLimit: true,
		}),
		"selinux": infoFromDocker(system.Info{
			SecurityOptions: []string{"name=selinux"}, CgroupVersion: "2", NCPU: 1,
			MemoryLimit: true, SwapLimit: true, CPUCfsQuota: true, PidsLimit: true,
		}),
		"podman": infoFromPodman(podman),
	} {
		plan := typicalPlan(t, info)
		request := container.CreateRequest{Config: plan.config(), HostConfig: plan.hostConfig()}
		encoded, err := json.MarshalIndent(request, "", "  ")
		testrig.Must(t, err)
		testrig.EqualGolden(t, "container-"+name+".txt", withoutUnsetFields(string(encoded)+"\n"))
	}
}

// typicalPlan returns the plan of a run with default settings and a mounted checkout.
func typicalPlan(t *testing.T, info engineInfo) *containerPlan {
	t.Helper()
	limits, _, err := fitLimits(info, defaultLimits())
	testrig.Must(t, err)
	plan := &containerPlan{
		spec: provider.Spec{
			ID: "7ab75130-3839-4b54-853a-b0dc83f8abd7", Owner: "owner", Image: "image", Cache: "/state/cache",
			Mounts: []provider.Mount{{Source: "/checkout", Target: provider.WorkspaceDir, Writable: true}},
		},
		engine:          info,
		labels:          "parallel-cc",
		limits:          limits,
		network:         provider.NetworkNone,
		user:            hostIdentity(info, Machine{UID: 1234, GID: 100}),
		userName:        "dev",
		replaceAccounts: true,
	}
	mounts, err := hostMounts(plan, "/state/support", nil)
	testrig.Must(t, err)
	plan.mounts, err = bindMounts(info, "linux", mounts)
	testrig.Must(t, err)
	return plan
}

// withoutUnsetFields removes, from indented JSON, the many lines whose field has a zero value.
func withoutUnsetFields(text string) string {
	lines := slices.DeleteFunc(strings.SplitAfter(text, "\n"), func(line string) bool {
		_, value, _ := strings.Cut(strings.TrimRight(line, ",\n"), `": `)
		return slices.Contains([]string{"null", `""`, "0", "false"}, value)
	})
	return strings.Join(lines, "")
}
