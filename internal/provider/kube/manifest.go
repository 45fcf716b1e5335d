package kube

import (
	"fmt"
	"math"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
	"parallel-cc/internal/tunnel"
)

const (
	containerName = "sandbox"

	labelPrefix  = "parallel-cc/"
	ownerLabel   = labelPrefix + "owner"
	sessionLabel = labelPrefix + "session"
	// isolatedAnnotation marks a pod that must have no network.
	isolatedAnnotation = labelPrefix + "fenced"
	// passwdAnnotation holds the content of the container's /etc/passwd.
	passwdAnnotation = labelPrefix + "passwd"

	// terminationGrace is the time that the owner has to fetch the files of a pod that is told to stop.
	terminationGrace = time.Minute
)

// bootScript is the container's command. It waits until installScript has stored the guest at $0, and then replaces
// itself with the guest. `guest launch` ends the wait with SIGUSR1. After a crash, the guest is already there.
// If the image has no sleep, the shell waits by reading a stdin that nobody writes, until the pod's deadline.
const bootScript = `trap : USR1
if [ ! -x "$0" ]; then
	if command -v sleep >/dev/null; then sleep 300 & wait; kill $!; else read -r line; fi
fi 2>/dev/null
[ ! -x "$0" ] || exec "$0" "$@"`

func podType() typeMeta { return typeMeta{APIVersion: "v1", Kind: "Pod"} }

// podFor returns the hardened pod for a spec that has passed validateSpec.
// It is a pure function, whose result a golden file pins.
func podFor(spec provider.Spec, options Options) *pod {
	user, _ := parseUser(spec.User)
	hostPaths, _ := planHostPaths(spec)
	volumes, mounts := podVolumes(hostPaths.Mirrors)
	shm, shmMount := sharedMemoryVolume(spec)
	volumes = append(volumes, shm)
	mounts = append(mounts, shmMount)
	guestArgs := append(initArgs(spec, options.Grace), hostPaths.guestArgs()...)
	var pullSecrets []objectReference
	for _, name := range options.PullSecrets {
		pullSecrets = append(pullSecrets, objectReference{Name: name})
	}
	sandbox := container{
		Name:            containerName,
		Image:           spec.Image,
		ImagePullPolicy: pullPolicy(spec),
		Command:         append([]string{"sh", "-c", bootScript, provider.GuestPath}, guestArgs...),
		WorkingDir:      "/",
		Env:             []envVar{{Name: "HOME", Value: provider.HomeDir}, {Name: "USER", Value: "sandbox"}},
		Stdin:           true,
		Resources:       resourcesFor(spec.Limits, options),
		SecurityContext: securityContextFor(user, spec.ReadOnly),
		VolumeMounts:    mounts,
	}
	return &pod{
		typeMeta: podType(),
		Metadata: objectMeta{Name: podName(spec.ID), Labels: podLabels(spec), Annotations: podAnnotations(spec, user)},
		Spec: podSpec{
			Containers: []container{sandbox},
			Volumes:    volumes,
			// Under cgroup v2, the whole container is killed when one process runs out of memory.
			// A restart makes its files reachable again.
			RestartPolicy:                 "OnFailure",
			ActiveDeadlineSeconds:         int64(podLifetime(spec, options).Seconds()),
			TerminationGracePeriodSeconds: int64(terminationGrace.Seconds()),
			Hostname:                      "sandbox",
			NodeSelector:                  map[string]string{"kubernetes.io/os": "linux"},
			RuntimeClassName:              spec.Runtime,
			ImagePullSecrets:              pullSecrets,
			podResolver:                   resolverFor(spec),
		},
	}
}

// podLabels sets the user's labels first, so that they cannot replace the provider's own.
func podLabels(spec provider.Spec) map[string]string {
	labels := map[string]string{}
	for _, label := range spec.Labels {
		labels[label.Key] = label.Value
	}
	labels["app.kubernetes.io/managed-by"] = "parallel-cc"
	labels[ownerLabel] = spec.Owner
	labels[sessionLabel] = string(spec.ID)
	if isIsolated(spec) {
		// Istio's proxy would accept every connection, both as a sidecar and in ambient mode.
		labels["sidecar.istio.io/inject"] = "false"
		labels["istio.io/dataplane-mode"] = "none"
	}
	return labels
}

func podAnnotations(spec provider.Spec, user podUser) map[string]string {
	// Without an entry for its user, ssh refuses to run.
	passwd := "root:x:0:0::/root:/bin/sh\n" +
		fmt.Sprintf("sandbox:x:%d:%d::%s:/bin/sh\n", user.uid, user.gid, provider.HomeDir) +
		"nobody:x:65534:65534::/:/bin/false\n"
	annotations := map[string]string{
		passwdAnnotation: passwd,
		// Autoscalers must not evict the pod, which may hold the only copy of the user's changes.
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
		"karpenter.sh/do-not-disrupt":                    "true",
	}
	if isIsolated(spec) {
		annotations[isolatedAnnotation] = "true"
		annotations["linkerd.io/inject"] = "disabled" // A service mesh's sidecar would accept every connection.
	}
	return annotations
}

// podVolumes returns an empty volume for each writable directory, and a volume that supplies /etc/passwd. The
// workspace is mounted at each of the mirrors too.
func podVolumes(mirrors []string) ([]volume, []volumeMount) {
	mounts := []volumeMount{
		{Name: "guest", MountPath: path.Dir(provider.GuestPath)},
		{Name: "workspace", MountPath: provider.WorkspaceDir},
		{Name: "home", MountPath: provider.HomeDir},
		{Name: "tmp", MountPath: "/tmp"},
		{Name: "zones", MountPath: tunnel.ZoneDir},
	}
	var volumes []volume
	for _, m := range mounts {
		volumes = append(volumes, volume{Name: m.Name, EmptyDir: &emptyDir{}})
	}
	for _, mirror := range mirrors {
		mounts = append(mounts, volumeMount{Name: "workspace", MountPath: mirror})
	}

	passwd := downwardAPIFile{Path: "passwd"}
	passwd.FieldRef.FieldPath = "metadata.annotations['" + passwdAnnotation + "']"
	volumes = append(volumes, volume{Name: "etc", DownwardAPI: &downwardAPI{Items: []downwardAPIFile{passwd}}})
	mounts = append(mounts, volumeMount{Name: "etc", MountPath: "/etc/passwd", SubPath: passwd.Path, ReadOnly: true})
	return volumes, mounts
}

func securityContextFor(user podUser, readOnly bool) securityContext {
	security := securityContext{
		RunAsUser:              &user.uid,
		RunAsGroup:             &user.gid,
		RunAsNonRoot:           true,
		ReadOnlyRootFilesystem: readOnly,
	}
	security.Capabilities.Drop = []string{"ALL"}
	security.SeccompProfile.Type = "RuntimeDefault"
	return security
}

// initArgs returns the guest's arguments. A pod without a workspace volume
// gets no grace period, because nobody will ask for its files.
func initArgs(spec provider.Spec, grace time.Duration) []string {
	if !spec.WorkspaceVolume {
		grace = 0
	}
	args := []string{"init", remote.SocketName, "linger", grace.String()}
	if spec.Keep {
		args = append(args, "keep")
	}
	return args
}

// podLifetime returns Options.Lifetime, or longer if the setup and the command may each take a long timeout.
func podLifetime(spec provider.Spec, options Options) time.Duration {
	if spec.Timeout == 0 {
		return options.Lifetime
	}
	return max(options.Lifetime, maxStartTime+2*spec.Timeout+options.Grace)
}

func pullPolicy(spec provider.Spec) string {
	switch {
	case spec.Pull == provider.PullNever || provider.IsDefaultImage(spec.Image):
		return "Never"
	case spec.Pull == provider.PullAlways:
		return "Always"
	}
	return "IfNotPresent"
}

// resourcesFor lowers a request that exceeds its limit, because the cluster would refuse the pod.
func resourcesFor(limits provider.Limits, options Options) resourceRequirements {
	var r resourceRequirements
	r.Requests.CPU = cpuQuantity(options.CPURequest)
	r.Requests.Memory = byteQuantity(options.MemoryRequest)
	if limit := limits.CPUs.Value; limit > 0 {
		r.Requests.CPU = cpuQuantity(min(options.CPURequest, limit))
		r.Limits.CPU = cpuQuantity(limit)
	}
	if limit := limits.Memory.Value; limit > 0 {
		r.Requests.Memory = byteQuantity(min(options.MemoryRequest, limit))
		r.Limits.Memory = byteQuantity(limit)
	}
	if options.Disk > 0 {
		r.Requests.Disk = byteQuantity(options.Disk)
		r.Limits.Disk = byteQuantity(options.Disk)
	}
	return r
}

func cpuQuantity(cpus float64) string {
	return resource.NewMilliQuantity(int64(math.Round(cpus*1000)), resource.DecimalSI).String()
}

func byteQuantity(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }
