package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/system"

	"parallel-cc/internal/hint"
)

// traits is how one engine differs from another, as far as we care.
type traits struct {
	version, kernel, arch       string
	cpus                        int
	podman, desktop             bool
	rootless, remapped, selinux bool
	cgroupV2                    bool
	enforces                    enforces
	defaultRuntime, dataDir     string
	experimental                bool
	runtimes                    []string
}

type enforces struct{ memory, swap, cpu, pids bool }

// traits are asked for once: to answer, the engine runs three programs.
func (e *engine) traits(ctx context.Context) (traits, error) {
	if known := e.known.Load(); known != nil {
		return *known, nil
	}
	t, err := e.askTraits(ctx)
	if err == nil {
		e.known.Store(&t)
	}
	return t, err
}

func (e *engine) askTraits(ctx context.Context) (traits, error) {
	if e.podman {
		// Its Docker-style answer omits that it is rootless, and claims limits that it lacks.
		info, err := getJSON[podmanInfo](ctx, e, "/v4.0.0/libpod/info")
		return info.traits(), err
	}
	info, err := ask(ctx, e, e.Info)
	if err != nil {
		return traits{}, e.explainVersion(ctx, err)
	}
	return traitsOf(info), nil
}

type podmanInfo struct {
	Version struct{ Version string }
	Store   struct{ GraphRoot string }
	Host    struct {
		Arch, Kernel, CgroupVersion string
		CPUs                        int
		CgroupControllers           []string
		OCIRuntime                  struct{ Name string }
		Security                    struct{ Rootless, SELinuxEnabled bool }
	}
}

func (info podmanInfo) traits() traits {
	host := info.Host
	t := traits{
		version: info.Version.Version, kernel: host.Kernel, arch: host.Arch, cpus: host.CPUs, podman: true, defaultRuntime: host.OCIRuntime.Name,
		rootless: host.Security.Rootless, selinux: host.Security.SELinuxEnabled, cgroupV2: host.CgroupVersion == "v2", dataDir: info.Store.GraphRoot,
	}
	// On cgroup v1 it lists no controller, and has them all only as root.
	has := func(name string) bool {
		return (t.cgroupV2 && slices.Contains(host.CgroupControllers, name)) || (!t.cgroupV2 && !t.rootless)
	}
	t.enforces = enforces{memory: has("memory"), swap: has("memory"), cpu: has("cpu"), pids: has("pids")}
	return t
}

func traitsOf(info system.Info) traits {
	option := func(name string) bool {
		return slices.ContainsFunc(info.SecurityOptions, func(o string) bool { return strings.HasPrefix(o, "name="+name) })
	}
	t := traits{
		version: info.ServerVersion, kernel: info.KernelVersion, arch: goArch(info.Architecture), cpus: info.NCPU,
		desktop:  strings.Contains(info.OperatingSystem, "Docker Desktop"),
		rootless: option("rootless"), remapped: option("userns"), selinux: option("selinux"),
		cgroupV2: info.CgroupVersion == "2", defaultRuntime: info.DefaultRuntime, dataDir: info.DockerRootDir, experimental: info.ExperimentalBuild,
	}
	for name := range info.Runtimes {
		t.runtimes = append(t.runtimes, name)
	}
	slices.Sort(t.runtimes)
	if info.CgroupDriver != "none" && (!t.rootless || t.cgroupV2) {
		t.enforces = enforces{memory: info.MemoryLimit, swap: info.SwapLimit, cpu: info.CPUCfsQuota, pids: info.PidsLimit}
	}
	return t
}

func goArch(arch string) string {
	switch arch {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return arch
}

// explainVersion adds the remedy when the engine and we have no API in common.
func (e *engine) explainVersion(ctx context.Context, err error) error {
	if !strings.Contains(err.Error(), "client version") {
		return err
	}
	offered, askErr := getJSON[struct{ APIVersion, MinAPIVersion string }](ctx, e, "/version")
	if askErr != nil {
		return err
	}
	remedy := "upgrade parallel-cc, or set DOCKER_API_VERSION=" + offered.MinAPIVersion
	if e.machine.Getenv("DOCKER_API_VERSION") != "" {
		remedy = "unset DOCKER_API_VERSION"
	}
	return hint.New(fmt.Sprintf("the engine offers API %s to %s, and we asked for %s", offered.MinAPIVersion, offered.APIVersion, e.ClientVersion()), remedy)
}
