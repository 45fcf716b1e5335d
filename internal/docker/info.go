package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/system"

	"parallel-cc/internal/hint"
)

// engineInfo holds the facts about an engine that affect a sandbox.
type engineInfo struct {
	version string
	kernel  string
	// arch is a value of runtime.GOARCH.
	arch    string
	cpus    int
	memory  int64
	dataDir string

	podman   bool
	desktop  bool
	rootless bool
	// sharesFilesAsRoot means that an engine that is not rootless still shows the user's files as root's.
	sharesFilesAsRoot bool
	// remapped means that the engine runs with userns-remap.
	remapped     bool
	selinux      bool
	cgroupV2     bool
	experimental bool
	enforces     enforcedLimits

	defaultRuntime string
	runtimes       []string
}

// enforcedLimits says which resource limits an engine can enforce.
type enforcedLimits struct{ memory, swap, cpu, pids bool }

func fetchInfo(ctx context.Context, api *apiClient) (engineInfo, error) {
	if api.podman {
		// Podman's Docker-compatible info omits that it is rootless, and claims limits that it cannot enforce.
		info, err := getJSON[podmanInfo](ctx, api, "/v4.0.0/libpod/info")
		return infoFromPodman(info), err
	}
	docker, err := callForResult(ctx, api, api.sdk.Info)
	if err != nil {
		return engineInfo{}, api.explainVersionError(ctx, err)
	}
	info := infoFromDocker(docker)
	if !info.isDesktopForLinux(api.machine, api.endpoint) {
		return info, nil
	}
	info.sharesFilesAsRoot, err = desktopSharesFilesAsRoot(ctx, api)
	return info, err
}

// podmanInfo is the part of Podman's own info that engineInfo needs.
type podmanInfo struct {
	Version struct{ Version string }
	Store   struct{ GraphRoot string }
	Host    struct {
		Arch, Kernel, CgroupVersion string
		CPUs                        int
		MemTotal                    int64
		CgroupControllers           []string
		OCIRuntime                  struct{ Name string }
		Security                    struct{ Rootless, SELinuxEnabled bool }
	}
}

func infoFromPodman(podman podmanInfo) engineInfo {
	host := podman.Host
	info := engineInfo{
		version:        podman.Version.Version,
		kernel:         host.Kernel,
		arch:           host.Arch,
		cpus:           host.CPUs,
		memory:         host.MemTotal,
		dataDir:        podman.Store.GraphRoot,
		podman:         true,
		rootless:       host.Security.Rootless,
		selinux:        host.Security.SELinuxEnabled,
		cgroupV2:       host.CgroupVersion == "v2",
		defaultRuntime: host.OCIRuntime.Name,
	}
	hasController := func(name string) bool {
		if info.cgroupV2 {
			return slices.Contains(host.CgroupControllers, name)
		}
		// On cgroup v1 Podman lists no controllers. It has all of them as root, and none otherwise.
		return !info.rootless
	}
	info.enforces = enforcedLimits{
		memory: hasController("memory"),
		swap:   hasController("memory"),
		cpu:    hasController("cpu"),
		pids:   hasController("pids"),
	}
	return info
}

func infoFromDocker(docker system.Info) engineInfo {
	hasSecurityOption := func(name string) bool {
		return slices.ContainsFunc(docker.SecurityOptions, func(option string) bool {
			return strings.HasPrefix(option, "name="+name)
		})
	}
	info := engineInfo{
		version:        docker.ServerVersion,
		kernel:         docker.KernelVersion,
		arch:           goArch(docker.Architecture),
		cpus:           docker.NCPU,
		memory:         docker.MemTotal,
		dataDir:        docker.DockerRootDir,
		desktop:        strings.Contains(docker.OperatingSystem, "Docker Desktop"),
		rootless:       hasSecurityOption("rootless"),
		remapped:       hasSecurityOption("userns"),
		selinux:        hasSecurityOption("selinux"),
		cgroupV2:       docker.CgroupVersion == "2",
		experimental:   docker.ExperimentalBuild,
		defaultRuntime: docker.DefaultRuntime,
		runtimes:       slices.Sorted(maps.Keys(docker.Runtimes)),
	}
	// A rootless engine can use cgroups only on cgroup v2, whatever limits it reports.
	if docker.CgroupDriver != "none" && (!info.rootless || info.cgroupV2) {
		info.enforces = enforcedLimits{
			memory: docker.MemoryLimit,
			swap:   docker.SwapLimit,
			cpu:    docker.CPUCfsQuota,
			pids:   docker.PidsLimit,
		}
	}
	return info
}

// hasCgroups reports whether each container gets cgroups of its own. Otherwise the engine can neither limit nor measure
// a container.
func (info engineInfo) hasCgroups() bool { return info.enforces != enforcedLimits{} }

// goArch translates the kernel's name for an architecture into Go's.
func goArch(arch string) string {
	switch arch {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return arch
}

// checkRuntime returns an error if a container cannot have the named runtime. An empty name means the default.
func (info engineInfo) checkRuntime(name string) error {
	switch {
	case name == "":
		return nil
	case info.podman:
		return hint.New("choosing a runtime for one container is not supported with Podman",
			"leave out --runtime, and set the runtime in Podman's containers.conf")
	case !slices.Contains(info.runtimes, name) && !strings.HasPrefix(name, "io.containerd."):
		return hint.New(fmt.Sprintf("the container engine has no runtime %q", name),
			"choose one of: "+strings.Join(info.runtimes, ", "))
	}
	return nil
}

// runsOnHost reports whether the engine runs on the host itself, and not on another machine or in a virtual one.
func (info engineInfo) runsOnHost(m Machine, at endpoint) bool {
	return at.scheme == "unix" && !info.desktop && info.kernel != "" && info.kernel == m.Kernel
}

// usesEngineKernel reports whether containers with the given runtime are known to run directly on the engine's kernel.
// Those of gVisor, for example, have a kernel of their own.
func (info engineInfo) usesEngineKernel(runtime string) bool {
	return slices.Contains([]string{"runc", "crun", "io.containerd.runc.v2"}, cmp.Or(runtime, info.defaultRuntime))
}
