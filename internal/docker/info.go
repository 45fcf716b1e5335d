package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/system"

	"parallel-cc/internal/hint"
)

// engineInfo holds the facts about an engine that affect a sandbox. It is part of the stored assumptions.
type engineInfo struct {
	Version string
	Kernel  string
	// Arch is a value of runtime.GOARCH.
	Arch    string
	CPUs    int
	Memory  int64
	DataDir string

	Podman   bool
	Desktop  bool
	Rootless bool
	// SharesFilesAsRoot means that an engine that is not rootless still shows the user's files as root's.
	SharesFilesAsRoot bool
	// Remapped means that the engine runs with userns-remap.
	Remapped     bool
	SELinux      bool
	CgroupV2     bool
	Experimental bool
	Enforces     enforcedLimits

	DefaultRuntime string
	Runtimes       []string
}

// enforcedLimits says which resource limits an engine can enforce.
type enforcedLimits struct{ Memory, Swap, CPU, Pids bool }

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
	info.SharesFilesAsRoot, err = desktopSharesFilesAsRoot(ctx, api)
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
		Version:        podman.Version.Version,
		Kernel:         host.Kernel,
		Arch:           host.Arch,
		CPUs:           host.CPUs,
		Memory:         host.MemTotal,
		DataDir:        podman.Store.GraphRoot,
		Podman:         true,
		Rootless:       host.Security.Rootless,
		SELinux:        host.Security.SELinuxEnabled,
		CgroupV2:       host.CgroupVersion == "v2",
		DefaultRuntime: host.OCIRuntime.Name,
	}
	hasController := func(name string) bool {
		if info.CgroupV2 {
			return slices.Contains(host.CgroupControllers, name)
		}
		// On cgroup v1 Podman lists no controllers. It has all of them as root, and none otherwise.
		return !info.Rootless
	}
	info.Enforces = enforcedLimits{
		Memory: hasController("memory"),
		Swap:   hasController("memory"),
		CPU:    hasController("cpu"),
		Pids:   hasController("pids"),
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
		Version:        docker.ServerVersion,
		Kernel:         docker.KernelVersion,
		Arch:           goArch(docker.Architecture),
		CPUs:           docker.NCPU,
		Memory:         docker.MemTotal,
		DataDir:        docker.DockerRootDir,
		Desktop:        strings.Contains(docker.OperatingSystem, "Docker Desktop"),
		Rootless:       hasSecurityOption("rootless"),
		Remapped:       hasSecurityOption("userns"),
		SELinux:        hasSecurityOption("selinux"),
		CgroupV2:       docker.CgroupVersion == "2",
		Experimental:   docker.ExperimentalBuild,
		DefaultRuntime: docker.DefaultRuntime,
		Runtimes:       slices.Sorted(maps.Keys(docker.Runtimes)),
	}
	// A rootless engine can use cgroups only on cgroup v2, whatever limits it reports.
	if docker.CgroupDriver != "none" && (!info.Rootless || info.CgroupV2) {
		info.Enforces = enforcedLimits{
			Memory: docker.MemoryLimit,
			Swap:   docker.SwapLimit,
			CPU:    docker.CPUCfsQuota,
			Pids:   docker.PidsLimit,
		}
	}
	return info
}

func (info engineInfo) equal(other engineInfo) bool { return reflect.DeepEqual(info, other) }

// hasCgroups reports whether each container gets cgroups of its own. Otherwise the engine can neither limit nor measure
// a container.
func (info engineInfo) hasCgroups() bool { return info.Enforces != enforcedLimits{} }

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
	case info.Podman:
		return hint.New("choosing a runtime for one container is not supported with Podman",
			"leave out --runtime, and set the runtime in Podman's containers.conf")
	case !slices.Contains(info.Runtimes, name) && !strings.HasPrefix(name, "io.containerd."):
		return hint.New(fmt.Sprintf("the container engine has no runtime %q", name),
			"choose one of: "+strings.Join(info.Runtimes, ", "))
	}
	return nil
}

// runsOnHost reports whether the engine runs on the host itself, and not on another machine or in a virtual one.
func (info engineInfo) runsOnHost(m Machine, at endpoint) bool {
	return at.scheme == "unix" && !info.Desktop && info.Kernel != "" && info.Kernel == m.Kernel
}

// usesEngineKernel reports whether containers with the given runtime are known to run directly on the engine's kernel.
// Those of gVisor, for example, have a kernel of their own.
func (info engineInfo) usesEngineKernel(runtime string) bool {
	return slices.Contains([]string{"runc", "crun", "io.containerd.runc.v2"}, cmp.Or(runtime, info.DefaultRuntime))
}
