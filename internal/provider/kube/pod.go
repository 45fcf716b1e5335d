package kube

import (
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	containerName = "sandbox"
	// socketName is init's, in a network namespace that is the pod's alone.
	socketName = "parallel-cc"

	labelPrefix      = "parallel-cc/"
	ownerLabel       = labelPrefix + "owner"
	sessionLabel     = labelPrefix + "session"
	fencedAnnotation = labelPrefix + "fenced"

	// defaultUser is the first ordinary one of most images.
	defaultUser = 1000
	// evictionGrace is the time that we get to fetch the files of a pod that is told to go.
	evictionGrace = time.Minute
)

// boot waits for the guest to be streamed in, and becomes it. The signal of
// `guest launch` ends the wait. After a crash the guest is there already. With
// no sleep, the shell reads a stdin that nobody writes, until the pod's deadline.
const boot = `trap : USR1
if [ ! -x "$0" ]; then
	if command -v sleep >/dev/null; then sleep 300 & wait; kill $!; else read -r line; fi
fi 2>/dev/null
[ ! -x "$0" ] || exec "$0" "$@"`

// check refuses what a pod cannot be.
func check(spec provider.Spec) error {
	refuse := func(setting, cause, remedy string) error {
		return &provider.SettingError{Setting: setting, Err: hint.New(cause, remedy)}
	}
	switch {
	case len(spec.Mounts) > 0:
		return refuse("mount", "a pod cannot mount this machine's files", "leave it out; `parallel-cc sandbox cp` copies files into a sandbox that is kept")
	case spec.Limits.Pids.Required:
		return refuse("pids", "Kubernetes has no process limit for one pod", "leave it out; the node's podPidsLimit applies")
	case spec.Network != "" && spec.Network != provider.NetworkNone && spec.Network != provider.NetworkBridge:
		return refuse("network", "a pod has no network "+spec.Network, "use none, or bridge for the cluster's own")
	}
	for _, label := range spec.Labels {
		if strings.HasPrefix(label.Key, labelPrefix) {
			return refuse("label", "keys that start with "+labelPrefix+" are ours", "choose another key")
		}
	}
	if _, _, ok := parseUser(spec.User); !ok {
		return refuse("user", "a restricted pod runs as a user who is not root, and is given by number", "write UID or UID:GID, above 0")
	}
	return nil
}

func parseUser(text string) (uid, gid int64, ok bool) {
	if text == "" {
		return defaultUser, defaultUser, true
	}
	user, group, hasGroup := strings.Cut(text, ":")
	if !hasGroup {
		group = user
	}
	uid, uidErr := strconv.ParseInt(user, 10, 32)
	gid, gidErr := strconv.ParseInt(group, 10, 32)
	return uid, gid, uidErr == nil && gidErr == nil && uid > 0 && gid >= 0
}

// podFor is the hardened pod of a spec that has passed check. It is a pure
// function, pinned by a golden file.
func podFor(spec provider.Spec, options Options) *pod {
	uid, gid, _ := parseUser(spec.User)
	p := &pod{kind: kind{"v1", "Pod"}, Metadata: metadata{Name: podName(spec.ID), Labels: map[string]string{}}}
	for _, label := range append(spec.Labels[:len(spec.Labels):len(spec.Labels)], ownLabels(spec)...) {
		p.Metadata.Labels[label.Key] = label.Value
	}
	p.Metadata.Annotations = map[string]string{
		// The only copy of the work may be in here.
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
		"karpenter.sh/do-not-disrupt":                    "true",
		// Without an entry for the user, ssh refuses to run.
		labelPrefix + "passwd": fmt.Sprintf("root:x:0:0::/root:/bin/sh\nsandbox:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", uid, gid, provider.HomeDir),
	}
	if spec.Network != provider.NetworkBridge { // a mesh's sidecar would take every connection
		p.Metadata.Annotations[fencedAnnotation], p.Metadata.Annotations["linkerd.io/inject"], p.Metadata.Labels["sidecar.istio.io/inject"] = "true", "disabled", "false"
	}

	c := container{
		Name: containerName, Image: spec.Image, ImagePullPolicy: pullPolicy(spec), WorkingDir: "/", Stdin: true,
		Command:         append([]string{"sh", "-c", boot, provider.GuestPath}, initArgs(spec, options.Grace)...),
		Env:             []variable{{"HOME", provider.HomeDir}, {"USER", "sandbox"}},
		Resources:       resourcesFor(spec.Limits, options),
		SecurityContext: securityContext{RunAsUser: uid, RunAsGroup: gid, RunAsNonRoot: true, ReadOnlyRootFilesystem: spec.ReadOnly},
	}
	c.SecurityContext.Capabilities.Drop, c.SecurityContext.SeccompProfile.Type = []string{"ALL"}, "RuntimeDefault"

	p.Spec = podSpec{
		// Under cgroup v2, one process that is out of memory takes all with it. A restart gives us the files back.
		RestartPolicy:                 "OnFailure",
		ActiveDeadlineSeconds:         int64(max(options.Lifetime, deadlineFor(spec, options.Grace)).Seconds()),
		TerminationGracePeriodSeconds: int64(evictionGrace.Seconds()),
		Hostname:                      "sandbox", RuntimeClassName: spec.Runtime, NodeSelector: map[string]string{"kubernetes.io/os": "linux"},
	}
	for _, name := range options.PullSecrets {
		p.Spec.ImagePullSecrets = append(p.Spec.ImagePullSecrets, named{name})
	}
	for _, m := range []volumeMount{
		{Name: "guest", MountPath: path.Dir(provider.GuestPath)}, {Name: "workspace", MountPath: provider.WorkspaceDir},
		{Name: "home", MountPath: provider.HomeDir}, {Name: "tmp", MountPath: "/tmp"},
	} {
		c.VolumeMounts, p.Spec.Volumes = append(c.VolumeMounts, m), append(p.Spec.Volumes, volume{Name: m.Name, EmptyDir: &struct{}{}})
	}
	passwd := downwardFile{Path: "passwd"}
	passwd.FieldRef.FieldPath = "metadata.annotations['" + labelPrefix + "passwd']"
	p.Spec.Volumes = append(p.Spec.Volumes, volume{Name: "etc", DownwardAPI: &downwardAPI{[]downwardFile{passwd}}})
	c.VolumeMounts = append(c.VolumeMounts, volumeMount{Name: "etc", MountPath: "/etc/passwd", SubPath: "passwd", ReadOnly: true})
	p.Spec.Containers = []container{c}
	return p
}

func ownLabels(spec provider.Spec) []provider.Label {
	return []provider.Label{{Key: "app.kubernetes.io/managed-by", Value: "parallel-cc"}, {Key: ownerLabel, Value: spec.Owner}, {Key: sessionLabel, Value: string(spec.ID)}}
}

// initArgs gives no grace to a pod whose files nobody will ask for.
func initArgs(spec provider.Spec, grace time.Duration) []string {
	if !spec.WorkspaceVolume {
		grace = 0
	}
	args := []string{"init", socketName, "linger", grace.String()}
	if spec.Keep {
		args = append(args, "keep")
	}
	return args
}

// deadlineFor leaves room for a set-up and a command that each take the whole timeout.
func deadlineFor(spec provider.Spec, grace time.Duration) time.Duration {
	if spec.Timeout == 0 {
		return 0
	}
	return 2*spec.Timeout + grace + startLimit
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

func resourcesFor(limits provider.Limits, options Options) (r resources) {
	cpu := func(count float64) string {
		return resource.NewMilliQuantity(int64(math.Round(count*1000)), resource.DecimalSI).String()
	}
	memory := func(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }
	r.Requests = amounts{CPU: cpu(options.CPURequest), Memory: memory(options.MemoryRequest)}
	if limit := limits.CPUs.Value; limit > 0 {
		r.Requests.CPU, r.Limits.CPU = cpu(min(options.CPURequest, limit)), cpu(limit)
	}
	if limit := limits.Memory.Value; limit > 0 {
		r.Requests.Memory, r.Limits.Memory = memory(min(options.MemoryRequest, limit)), memory(limit)
	}
	if options.Disk > 0 {
		r.Requests.Disk, r.Limits.Disk = memory(options.Disk), memory(options.Disk)
	}
	return r
}
