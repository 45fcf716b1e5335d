package kube

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// admitAsOpenShift plays the constraint restricted-v2, which allows only the uids of the namespace's range.
func admitAsOpenShift(p *pod) string {
	const first, last = 1000740000, 1000749999
	security := &p.Spec.Containers[0].SecurityContext
	if security.RunAsUser == nil {
		security.RunAsUser = new(int64(first))
	}
	if uid := *security.RunAsUser; uid < first || uid > last {
		return fmt.Sprintf(`pods "p" is forbidden: unable to validate against any security context constraint: `+
			`[provider "anyuid": Forbidden: not usable by user or serviceaccount, provider restricted-v2: `+
			`.containers[0].runAsUser: Invalid value: %d: must be in the ranges: [%d, %d]]`, uid, first, last)
	}
	return ""
}

// admitAsAutopilot plays GKE Autopilot without bursting: it fills in and raises the requests, and copies them to the
// limits. It also puts a sidecar first.
func admitAsAutopilot(p *pod) string {
	resources := &p.Spec.Containers[0].Resources
	resources.Requests.Disk = cmp.Or(resources.Requests.Disk, "1Gi")
	resources.Requests.CPU = "500m"
	resources.Requests.Memory = "512Mi"
	resources.Limits = resources.Requests
	p.Metadata.Annotations[autopilotAnnotation] = `{"modified":true}`
	p.Spec.Containers = append([]container{{Name: "sidecar"}}, p.Spec.Containers...)
	return ""
}

func specWithDefaultLimits() provider.Spec {
	return provider.Spec{ID: provider.NewID(), Limits: provider.Limits{
		Memory: provider.Limit[int64]{Value: 4 << 30},
		CPUs:   provider.Limit[float64]{Value: 2},
	}}
}

func TestOpenShiftChoosesTheUser(t *testing.T) {
	t.Parallel()
	cluster := &fakeCluster{status: runningStatus, admit: admitAsOpenShift}
	p := cluster.start(t)
	instance, err := p.Create(t.Context(), provider.Spec{ID: provider.NewID()})
	Must(t, err)
	Equal(t, "the user", instance.Applied.User, "1000740000:0")
	Contains(t, cluster.storedPod(t).Metadata.Annotations[passwdAnnotation], "sandbox:x:1000740000:0:")

	c, err := p.cluster()
	Must(t, err)
	check := c.checkAdmission(t.Context(), provider.Spec{}, p.options)
	Equal(t, "doctor's check", check.Status, provider.OK)
	Contains(t, check.Detail, "user 1000740000:0")
}

func TestOpenShiftNeverReplacesAChosenUser(t *testing.T) {
	t.Parallel()
	cluster := &fakeCluster{status: runningStatus, admit: admitAsOpenShift}
	p := cluster.start(t)
	spec := provider.Spec{ID: provider.NewID(), User: "1000"}
	_, err := p.Create(t.Context(), spec)
	Contains(t, fmt.Sprint(err, hint.Of(err)), "[1000740000, 1000749999]", "without --user")
	Must(t, p.Destroy(t.Context(), spec.ID))
	Equal(t, "the history", cluster.history(), "")
}

func TestAClusterThatRefusesDryRunsStillGetsThePod(t *testing.T) {
	t.Parallel()
	refuseDryRuns := func(w http.ResponseWriter, r *http.Request) bool {
		if !r.URL.Query().Has("dryRun") {
			return false
		}
		http.Error(w, `{"message":"admission webhook \"old.test\" does not support dry run"}`, http.StatusBadRequest)
		return true
	}
	p := (&fakeCluster{status: runningStatus, intercept: refuseDryRuns}).start(t)
	spec := specWithDefaultLimits()
	instance, err := p.Create(t.Context(), spec)
	Must(t, err)
	Equal(t, "the limits", instance.Applied.Limits, spec.Limits)
}

func TestOnlyAnIsolatedPodLeavesIstiosAmbientMesh(t *testing.T) {
	t.Parallel()
	for network, want := range map[string]string{provider.NetworkNone: "none", provider.NetworkBridge: ""} {
		cluster := &fakeCluster{status: runningStatus}
		_, err := cluster.start(t).Create(t.Context(), provider.Spec{ID: provider.NewID(), Network: network})
		Must(t, err)
		Equal(t, network, cluster.storedPod(t).Metadata.Labels["istio.io/dataplane-mode"], want)
	}
}

func TestTheDiskLimit(t *testing.T) {
	t.Parallel()
	withSmallQuota := func(p *pod) string {
		if p.Spec.Containers[0].Resources.Requests.Disk != "" {
			return "exceeded quota: q, requested: ephemeral-storage=8Gi, used: ephemeral-storage=0, " +
				"limited: ephemeral-storage=5Gi"
		}
		return admitAsAutopilot(p)
	}
	withLimitRange := func(p *pod) string {
		limits := &p.Spec.Containers[0].Resources.Limits
		limits.Disk = cmp.Or(limits.Disk, "3Gi")
		return ""
	}
	for _, test := range []struct {
		name    string
		admit   func(*pod) string
		setting int64
		want    string
		warns   bool
	}{
		{name: "an ordinary cluster"},
		{name: "a LimitRange", admit: withLimitRange, want: "3Gi"},
		{name: "Autopilot", admit: admitAsAutopilot, want: "8Gi"},
		{name: "Autopilot with the setting", admit: admitAsAutopilot, setting: 2 << 30, want: "2Gi"},
		{name: "Autopilot with a small quota", admit: withSmallQuota, want: "1Gi", warns: true},
	} {
		cluster := &fakeCluster{status: runningStatus, admit: test.admit}
		p := cluster.start(t)
		p.options.Disk = test.setting
		_, err := p.Create(t.Context(), provider.Spec{ID: provider.NewID()})
		Must(t, err)
		Equal(t, test.name, cluster.storedPod(t).sandboxSpec().Resources.Limits.Disk, test.want)
		Equal(t, test.name+": warns", strings.Contains(fmt.Sprint(p.options.Log), setDisk), test.warns)
	}
}

func TestTheAdmittedLimitsAreReported(t *testing.T) {
	t.Parallel()
	p := (&fakeCluster{status: runningStatus, admit: admitAsAutopilot}).start(t)
	instance, err := p.Create(t.Context(), specWithDefaultLimits())
	Must(t, err)
	Equal(t, "memory", instance.Applied.Limits.Memory.Value, 512<<20)
	Equal(t, "CPUs", instance.Applied.Limits.CPUs.Value, 0.5)
	Contains(t, fmt.Sprint(p.options.Log),
		"memory limit from 4Gi to 512Mi", "memoryRequest", "CPU limit from 2 to 500m", "disk 8Gi")
}

func TestLimitsThatTheClusterKeepsCauseNoWarning(t *testing.T) {
	t.Parallel()
	p := (&fakeCluster{status: runningStatus}).start(t)
	spec := specWithDefaultLimits()
	spec.Limits.CPUs = provider.Limit[float64]{Value: 0.07, Required: true}
	instance, err := p.Create(t.Context(), spec)
	Must(t, err)
	Equal(t, "the limits", instance.Applied.Limits, spec.Limits)
	Equal(t, "warns", strings.Contains(fmt.Sprint(p.options.Log), "warning"), false)
}

func TestARequiredLimitThatTheClusterWouldRaiseIsRefused(t *testing.T) {
	t.Parallel()
	cluster := &fakeCluster{status: runningStatus, admit: admitAsAutopilot}
	spec := specWithDefaultLimits()
	spec.Limits.Memory = provider.Limit[int64]{Value: 200 << 20, Required: true}
	_, err := cluster.start(t).Create(t.Context(), spec)
	Contains(t, fmt.Sprint(err), "--memory", "from 200Mi to 512Mi")
	Equal(t, "the history", cluster.history(), "")
}

func TestAnEvictionNamesTheSettingThatPreventsIt(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		"Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ": "providers.kubernetes.disk",
		`Container sandbox exceeded its local ephemeral storage limit "1Gi". `:          "providers.kubernetes.disk",
		"The node was low on resource: ephemeral-storage. ":                             "providers.kubernetes.disk",
		"The node was low on resource: memory. ":                                        "providers.kubernetes.memoryRequest",
		"Eviction API: evicting":                                                        runAgainHint,
	} {
		for _, status := range []string{
			`{"phase":"Failed","reason":"Evicted","message":` + JSON(message) + `}`,
			`{"phase":"Failed","conditions":[{"type":"DisruptionTarget","status":"True","message":` + JSON(message) + `}]}`,
		} {
			p := providerFor(t, RespondWith(`{"status":`+status+`}`))
			_, err := p.Dial(t.Context(), provider.NewID())
			Contains(t, hint.Of(err), want)
		}
	}
}
