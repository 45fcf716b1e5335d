package kube

import (
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"parallel-cc/internal/provider"
)

// These types hold the fields of the API's objects that we write or read.

type metadata struct {
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	OwnerReferences   []owner           `json:"ownerReferences,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
}

type kind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

type owner struct {
	kind
	Name string `json:"name"`
	UID  string `json:"uid"`
}

type named struct {
	Name string `json:"name"`
}

type pod struct {
	kind
	Metadata metadata  `json:"metadata"`
	Spec     podSpec   `json:"spec"`
	Status   podStatus `json:"status,omitzero"`
}

type podSpec struct {
	Containers                    []container       `json:"containers"`
	Volumes                       []volume          `json:"volumes"`
	RestartPolicy                 string            `json:"restartPolicy"`
	ActiveDeadlineSeconds         int64             `json:"activeDeadlineSeconds"`
	TerminationGracePeriodSeconds int64             `json:"terminationGracePeriodSeconds"`
	AutomountServiceAccountToken  bool              `json:"automountServiceAccountToken"`
	EnableServiceLinks            bool              `json:"enableServiceLinks"`
	Hostname                      string            `json:"hostname"`
	NodeSelector                  map[string]string `json:"nodeSelector"`
	RuntimeClassName              string            `json:"runtimeClassName,omitempty"`
	ImagePullSecrets              []named           `json:"imagePullSecrets,omitempty"`
}

type container struct {
	Name            string          `json:"name"`
	Image           string          `json:"image"`
	ImagePullPolicy string          `json:"imagePullPolicy"`
	Command         []string        `json:"command"`
	WorkingDir      string          `json:"workingDir"`
	Env             []variable      `json:"env"`
	Stdin           bool            `json:"stdin"`
	Resources       resources       `json:"resources"`
	SecurityContext securityContext `json:"securityContext"`
	VolumeMounts    []volumeMount   `json:"volumeMounts"`
}

type variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type resources struct {
	Requests amounts `json:"requests"`
	Limits   amounts `json:"limits"`
}

type amounts struct {
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
	Disk   string `json:"ephemeral-storage,omitempty"`
}

type securityContext struct {
	RunAsUser                int64 `json:"runAsUser"`
	RunAsGroup               int64 `json:"runAsGroup"`
	RunAsNonRoot             bool  `json:"runAsNonRoot"`
	AllowPrivilegeEscalation bool  `json:"allowPrivilegeEscalation"`
	ReadOnlyRootFilesystem   bool  `json:"readOnlyRootFilesystem"`
	Capabilities             struct {
		Drop []string `json:"drop"`
	} `json:"capabilities"`
	SeccompProfile struct {
		Type string `json:"type"`
	} `json:"seccompProfile"`
}

type volumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
	SubPath   string `json:"subPath,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

type volume struct {
	Name        string       `json:"name"`
	EmptyDir    *struct{}    `json:"emptyDir,omitempty"`
	DownwardAPI *downwardAPI `json:"downwardAPI,omitempty"`
}

type downwardAPI struct {
	Items []downwardFile `json:"items"`
}

type downwardFile struct {
	Path     string `json:"path"`
	FieldRef struct {
		FieldPath string `json:"fieldPath"`
	} `json:"fieldRef"`
}

type podStatus struct {
	Phase, Reason, Message string
	StartTime              time.Time
	Conditions             []condition
	ContainerStatuses      []containerStatus
}

type condition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name, ImageID    string
	RestartCount     int
	State, LastState struct{ Waiting, Running, Terminated *containerState }
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}

// container returns ours. A cluster may have added others.
func (p *pod) container() (ours containerStatus) {
	if i := slices.IndexFunc(p.Status.ContainerStatuses, func(c containerStatus) bool { return c.Name == containerName }); i >= 0 {
		ours = p.Status.ContainerStatuses[i]
	}
	return ours
}

func (p *pod) condition(name string) (found condition) {
	if i := slices.IndexFunc(p.Status.Conditions, func(c condition) bool { return c.Type == name }); i >= 0 {
		found = p.Status.Conditions[i]
	}
	return found
}

// isOver also holds for nil. The files of such a pod are out of reach.
func (p *pod) isOver() bool {
	return p == nil || p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed"
}

// timeLeft is until its deadline, after which it has evictionGrace, and its status does not yet say so.
func (p *pod) timeLeft() time.Duration {
	if p.Status.StartTime.IsZero() || p.Spec.ActiveDeadlineSeconds == 0 {
		return math.MaxInt64
	}
	return time.Until(p.Status.StartTime.Add(time.Duration(p.Spec.ActiveDeadlineSeconds) * time.Second))
}

func (p *pod) isRunning() bool { return !p.isOver() && p.container().State.Running != nil }

func (p *pod) instance(id provider.ID) provider.Instance {
	instance := provider.Instance{ID: id, Handle: p.Metadata.Name, State: provider.Running}
	switch {
	case p.isOver():
		instance.State = provider.Stopped
	case p.Status.Phase != "Running":
		instance.State = provider.Created
	}
	return instance
}

type event struct{ Type, Message string }

type networkPolicy struct {
	kind
	Metadata metadata `json:"metadata"`
	Spec     struct {
		PodSelector metav1.LabelSelector `json:"podSelector"`
		PolicyTypes []string             `json:"policyTypes"`
		// Each rule allows something.
		Ingress []struct{} `json:"ingress,omitempty"`
		Egress  []struct{} `json:"egress,omitempty"`
	} `json:"spec"`
}

type accessReview struct {
	kind
	Spec struct {
		ResourceAttributes permission `json:"resourceAttributes"`
	} `json:"spec"`
	Status struct {
		Allowed bool `json:"allowed"`
	} `json:"status"`
}

type permission struct {
	Namespace   string `json:"namespace"`
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
}
