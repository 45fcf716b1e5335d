package kube

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types mirror those of k8s.io/api, with only the fields that this provider writes or reads.
// A boolean that hardens the pod has no omitempty, because the API's default for it may be true.

type objectMeta struct {
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	OwnerReferences   []ownerReference  `json:"ownerReferences,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
}

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

type ownerReference struct {
	typeMeta
	Name string `json:"name"`
	UID  string `json:"uid"`
}

type objectReference struct {
	Name string `json:"name"`
}

type pod struct {
	typeMeta
	Metadata objectMeta `json:"metadata"`
	Spec     podSpec    `json:"spec"`
	Status   podStatus  `json:"status,omitzero"`
}

type podSpec struct {
	podResolver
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
	ImagePullSecrets              []objectReference `json:"imagePullSecrets,omitempty"`
}

type container struct {
	Name            string               `json:"name"`
	Image           string               `json:"image"`
	ImagePullPolicy string               `json:"imagePullPolicy"`
	Command         []string             `json:"command"`
	WorkingDir      string               `json:"workingDir"`
	Env             []envVar             `json:"env"`
	Stdin           bool                 `json:"stdin"`
	Resources       resourceRequirements `json:"resources"`
	SecurityContext securityContext      `json:"securityContext"`
	VolumeMounts    []volumeMount        `json:"volumeMounts"`
}

type envVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type resourceRequirements struct {
	Requests resourceList `json:"requests"`
	Limits   resourceList `json:"limits"`
}

type resourceList struct {
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
	Disk   string `json:"ephemeral-storage,omitempty"`
}

type securityContext struct {
	RunAsUser                *int64 `json:"runAsUser,omitempty"`
	RunAsGroup               *int64 `json:"runAsGroup,omitempty"`
	RunAsNonRoot             bool   `json:"runAsNonRoot"`
	AllowPrivilegeEscalation bool   `json:"allowPrivilegeEscalation"`
	ReadOnlyRootFilesystem   bool   `json:"readOnlyRootFilesystem"`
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
	EmptyDir    *emptyDir    `json:"emptyDir,omitempty"`
	DownwardAPI *downwardAPI `json:"downwardAPI,omitempty"`
}

type downwardAPI struct {
	Items []downwardAPIFile `json:"items"`
}

type downwardAPIFile struct {
	Path     string `json:"path"`
	FieldRef struct {
		FieldPath string `json:"fieldPath"`
	} `json:"fieldRef"`
}

type podStatus struct {
	Phase, Reason, Message string
	StartTime              time.Time
	Conditions             []podCondition
	ContainerStatuses      []containerStatus
}

type podCondition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name, ImageID    string
	RestartCount     int
	State, LastState struct{ Waiting, Running, Terminated *containerState }
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}

type event struct{ Type, Message string }

type networkPolicy struct {
	typeMeta
	Metadata objectMeta `json:"metadata"`
	Spec     struct {
		PodSelector metav1.LabelSelector `json:"podSelector"`
		PolicyTypes []string             `json:"policyTypes"`
		// Every rule allows some traffic, so only the number of rules matters.
		Ingress []struct{} `json:"ingress,omitempty"`
		Egress  []struct{} `json:"egress,omitempty"`
	} `json:"spec"`
}

type accessReview struct {
	typeMeta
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
