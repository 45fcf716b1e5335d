package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"parallel-cc/internal/provider"
)

const (
	// autopilotAnnotation is on a pod whose resources GKE Autopilot has changed.
	autopilotAnnotation = "autopilot.gke.io/resource-adjustment"
	// autopilotDisk replaces Autopilot's default of 1 GiB, which must hold the checkout, its history and every build.
	// Autopilot allows 10 GiB for a whole pod, and gives 1 GiB to each container that a webhook adds.
	autopilotDisk = 8 << 30

	// securityConstraintMarker is in OpenShift's refusal of a pod that no security context constraint allows.
	securityConstraintMarker = "unable to validate against any security context constraint"
)

// fitter adapts a sandbox's pod to one namespace. It learns the namespace's rules from dry runs,
// which need only the permission to create pods, and which create nothing.
type fitter struct {
	cluster *cluster
	spec    provider.Spec
	options Options
}

// fittedPod is a pod that the cluster has admitted in a dry run.
type fittedPod struct {
	// wanted is the pod to ask for, and admitted is what the cluster makes of it.
	wanted, admitted *pod
}

// fit returns the cluster's refusal as it is, so that the caller can decide whether to try again.
func (f fitter) fit(ctx context.Context) (fittedPod, error) {
	fitted, err := f.try(ctx)
	if f.spec.User == "" && isSecurityConstraintRefusal(err) {
		f.spec.User, err = f.assignedUser(ctx, err)
		if err != nil {
			return fittedPod{}, err
		}
		fitted, err = f.try(ctx)
	}
	if err != nil {
		return fittedPod{}, err
	}
	if f.options.Disk == 0 && fitted.admitted.hasAutopilotDiskLimit() {
		return f.enlargeDisk(ctx, fitted)
	}
	return fitted, nil
}

func (f fitter) try(ctx context.Context) (fittedPod, error) {
	wanted := podFor(f.spec, f.options)
	admitted, err := f.dryRun(ctx, wanted)
	return fittedPod{wanted: wanted, admitted: admitted}, err
}

func (f fitter) dryRun(ctx context.Context, wanted *pod) (*pod, error) {
	return post(ctx, f.cluster, f.cluster.podsPath()+"?dryRun=All", wanted)
}

// isDryRunUnsupported recognises a cluster with an old admission webhook that may have side effects.
// Such a cluster refuses every dry run, but may still accept the real pod.
func isDryRunUnsupported(err error) bool {
	return hasCode(err, http.StatusBadRequest) && strings.Contains(err.Error(), "does not support dry run")
}

func isSecurityConstraintRefusal(err error) bool {
	return hasCode(err, http.StatusForbidden) && strings.Contains(err.Error(), securityConstraintMarker)
}

// assignedUser returns, as UID:GID, the user that OpenShift gives a pod that names none. Each namespace has its own
// range of uids. The real pod still names that user, because its /etc/passwd needs the number.
// If the cluster assigns no user, assignedUser returns refusal.
func (f fitter) assignedUser(ctx context.Context, refusal error) (string, error) {
	anonymous := podFor(f.spec, f.options)
	anonymous.Spec.Containers[0].SecurityContext.RunAsUser = nil
	anonymous.Spec.Containers[0].SecurityContext.RunAsGroup = nil
	admitted, err := f.dryRun(ctx, anonymous)
	if err != nil {
		return "", err
	}
	user := admitted.user()
	if user.uid == 0 {
		return "", refusal
	}
	return user.String(), nil
}

// user returns the user of the sandbox's container. The group is 0 if the pod names none, as it is on OpenShift.
func (p *pod) user() podUser {
	security := p.sandboxSpec().SecurityContext
	var user podUser
	if security.RunAsUser != nil {
		user.uid = *security.RunAsUser
	}
	if security.RunAsGroup != nil {
		user.gid = *security.RunAsGroup
	}
	return user
}

func (u podUser) String() string { return fmt.Sprintf("%d:%d", u.uid, u.gid) }

// hasAutopilotDiskLimit leaves out the default of a LimitRange, which the namespace's administrator has chosen.
func (p *pod) hasAutopilotDiskLimit() bool {
	return p.Metadata.Annotations[autopilotAnnotation] != "" && p.sandboxSpec().Resources.Limits.Disk != ""
}

// enlargeDisk asks for autopilotDisk. If the cluster refuses that much, it warns and returns the pod that fitted.
func (f fitter) enlargeDisk(ctx context.Context, fitted fittedPod) (fittedPod, error) {
	f.options.Disk = autopilotDisk
	larger, err := f.try(ctx)
	refused, isRefusal := errors.AsType[*apiError](err)
	couldFit, _ := f.cluster.explainQuotaError(err)
	if !isRefusal || isTemporary(err) || isTransientRefusal(err) || (couldFit && f.spec.WaitForCapacity) {
		return larger, err
	}
	f.options.Log.Debugf("the cluster rejected the larger disk: %v", refused)
	f.options.Log.Warnf("the cluster rejected %s of disk space, so the pod will be evicted if it uses more than %s; %s",
		byteQuantity(autopilotDisk), fitted.admitted.sandboxSpec().Resources.Limits.Disk,
		"ask for another size with "+setDisk)
	return fitted, nil
}
