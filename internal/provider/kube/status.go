package kube

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const runAgainHint = "run the command again"

// The phases of a pod that this provider tells apart.
const (
	phaseRunning   = "Running"
	phaseSucceeded = "Succeeded"
	phaseFailed    = "Failed"
)

// sandboxContainer returns the status of the sandbox's container. A cluster may have added other containers.
func (p *pod) sandboxContainer() containerStatus {
	for _, c := range p.Status.ContainerStatuses {
		if c.Name == containerName {
			return c
		}
	}
	return containerStatus{}
}

// sandboxSpec returns the sandbox's container, which a cluster may have put after others.
func (p *pod) sandboxSpec() container {
	for _, c := range p.Spec.Containers {
		if c.Name == containerName {
			return c
		}
	}
	return container{}
}

// condition returns the zero value if the pod has no condition of that type.
func (p *pod) condition(conditionType string) podCondition {
	for _, c := range p.Status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return podCondition{}
}

// hasEnded reports whether the pod has ended, so that its files are out of reach. A nil pod has ended.
func (p *pod) hasEnded() bool {
	return p == nil || p.Status.Phase == phaseSucceeded || p.Status.Phase == phaseFailed
}

func (p *pod) isRunning() bool { return !p.hasEnded() && p.sandboxContainer().State.Running != nil }

func (p *pod) isUnschedulable() bool { return p.condition("PodScheduled").Status == "False" }

// timeLeft returns the time until the pod's deadline. After the deadline the pod
// runs on for terminationGrace, during which its status does not show that it is ending.
func (p *pod) timeLeft() time.Duration {
	if p.Status.StartTime.IsZero() || p.Spec.ActiveDeadlineSeconds == 0 {
		return math.MaxInt64
	}
	return time.Until(p.Status.StartTime.Add(time.Duration(p.Spec.ActiveDeadlineSeconds) * time.Second))
}

func (p *pod) instance(id provider.ID) provider.Instance {
	instance := provider.Instance{ID: id, Handle: p.Metadata.Name, State: provider.Running}
	switch {
	case p.hasEnded():
		instance.State = provider.Stopped
	case p.Status.Phase != phaseRunning:
		instance.State = provider.Created
	}
	return instance
}

// startFailure returns why the pod, which may be nil, will never run. It returns nil if the pod may still run.
func (p *pod) startFailure() error {
	if p == nil {
		return p.endReason()
	}
	const failedToStart = "the pod's container failed to start: "
	image := p.sandboxSpec().Image
	c := p.sandboxContainer()
	waiting := cmp.Or(c.State.Waiting, &containerState{})
	terminated := cmp.Or(c.State.Terminated, c.LastState.Terminated)
	switch {
	case waiting.Reason == "ErrImageNeverPull":
		return missingImageError(image)
	case strings.Contains(waiting.Message, "QPS exceeded"):
		return p.endReason() // The node has many images to pull, and will try this one again.
	case waiting.Reason == "ErrImagePull", waiting.Reason == "ImagePullBackOff", waiting.Reason == "InvalidImageName":
		return hint.New("the node cannot pull the image "+image+": "+waiting.Message,
			"check the image's name, and that the cluster can reach its registry; "+
				"for a private registry, set providers.kubernetes.imagePullSecrets")
	case terminated != nil && strings.Contains(terminated.Message, "executable file not found"):
		return hint.New("the image "+image+" has no sh", imageNeedsHint)
	case terminated != nil:
		return hint.New(failedToStart+cmp.Or(terminated.Message, terminated.Reason),
			"check that the image is for the node's architecture, and has a working sh")
	case strings.HasSuffix(waiting.Reason, "Error"):
		return hint.New(failedToStart+waiting.Message, "check the values of --image and --user")
	}
	return p.endReason()
}

// missingImageError is for an image that the node lacks and may not pull.
func missingImageError(image string) error {
	if provider.IsDefaultImage(image) {
		return hint.New(
			"the node does not have the default image "+image+
				", which is never pulled because anyone could publish an image of that name",
			"push the image to your own registry, and pass that name with --image; see docs/providers/kubernetes.md")
	}
	return hint.New("the node does not have the image "+image+", and --pull is set to never",
		"push the image to a registry that the cluster can reach, and use --pull missing")
}

// endReason returns why the pod, which may be nil, has ended or is about to end. Otherwise it returns nil.
func (p *pod) endReason() error {
	if p == nil {
		return hint.New("the pod was deleted", runAgainHint)
	}
	disruption := p.condition("DisruptionTarget")
	switch {
	case p.Status.Reason == "DeadlineExceeded" || (!p.hasEnded() && p.timeLeft() <= 0):
		return hint.New("the pod reached the end of its lifetime",
			"allow longer with `parallel-cc config set providers.kubernetes.lifetime DURATION`")
	case p.Status.Reason == "Evicted":
		return evictionError(p.Status.Message)
	case disruption.Status == "True":
		return evictionError(disruption.Message)
	case p.Metadata.DeletionTimestamp != "":
		return hint.New("the pod is being deleted", runAgainHint)
	case p.Status.Phase == phaseSucceeded:
		return hint.New("the pod stopped because parallel-cc did not contact it within the grace period",
			"allow longer with `parallel-cc config set providers.kubernetes.gracePeriod DURATION`")
	case p.Status.Phase == phaseFailed:
		return hint.New("the pod failed: "+cmp.Or(p.Status.Message, p.Status.Reason), runAgainHint)
	}
	return nil
}

// evictionError chooses its hint by the kubelet's message, which is the only record of what ran out.
func evictionError(message string) error {
	remedy := runAgainHint
	switch {
	case strings.Contains(message, "low on resource: ephemeral-storage"):
		remedy = "reserve enough disk space for the pod with " + setDisk
	case strings.Contains(message, "low on resource: memory"):
		remedy = "reserve enough memory for the pod with " +
			"`parallel-cc config set providers.kubernetes.memoryRequest SIZE`"
	case strings.Contains(message, "ephemeral local storage"), strings.Contains(message, "local ephemeral storage"):
		remedy = "raise the pod's disk limit with " + setDisk
	}
	return hint.New("the pod was evicted: "+strings.TrimSpace(message), remedy)
}

// crashReason returns why the sandbox's container has crashed, or nil if it has not.
// It ignores the crashes behind the first knownRestarts restarts.
func (p *pod) crashReason(knownRestarts int) error {
	c := p.sandboxContainer()
	terminated := c.State.Terminated
	if c.RestartCount > knownRestarts || c.State.Waiting != nil {
		terminated = cmp.Or(terminated, c.LastState.Terminated)
	}
	switch {
	case terminated == nil || terminated.ExitCode == 0:
		return nil
	case terminated.Reason == "OOMKilled":
		return hint.New("the sandbox ran out of memory, and the node killed it", "raise the limit with --memory")
	}
	return hint.New(fmt.Sprintf("the pod's container exited with code %d", terminated.ExitCode), runAgainHint)
}
