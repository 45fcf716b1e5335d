package kube

import (
	"cmp"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
)

// settings holds the section providers.kubernetes.
type settings struct {
	// options holds the settings that configure the provider itself.
	options Options
	// These three settings describe a sandbox. Adjust moves them into config.Sandbox.
	image, network, runtimeClass string
}

// Rows implements config.ProviderSettings.
func (s *settings) Rows(*config.Config) []config.Setting {
	return []config.Setting{{
		Key:             "providers.kubernetes.context",
		Variables:       []string{"PARALLEL_CC_KUBERNETES_CONTEXT"},
		Flag:            "context",
		FlagAlias:       "kube-context",
		SelectsLocation: true,
		Usage:           "`name` of the kubeconfig context to use with --provider kubernetes",
		NeedsTrust:      config.Always,
		Binding:         config.Bind(&s.options.Context, parseContextName),
		Doc:             "The kubeconfig context to use. By default, it is the current context.",
	}, {
		Key:             "providers.kubernetes.namespace",
		Variables:       []string{"PARALLEL_CC_KUBERNETES_NAMESPACE"},
		Flag:            "namespace",
		FlagAlias:       "kube-namespace",
		SelectsLocation: true,
		Usage:           "`name` of the namespace to use with --provider kubernetes",
		NeedsTrust:      config.Always,
		Binding:         config.Bind(&s.options.Namespace, config.ParseWord),
		Doc:             "The namespace of the pods. By default, it is the namespace of the context.",
	}, {
		Key:        "providers.kubernetes.runtimeClass",
		Variables:  []string{"PARALLEL_CC_KUBERNETES_RUNTIME_CLASS"},
		Flag:       "runtime-class",
		FlagAlias:  "kube-runtime-class",
		Usage:      "`name` of the pod's RuntimeClass, such as gvisor, with --provider kubernetes",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.runtimeClass, config.ParseWord),
		Doc:        "The RuntimeClass of the pods, such as one for gVisor. By default, they have none.",
	}, {
		Key:     "providers.kubernetes.image",
		Binding: config.Bind(&s.image, config.ParseImage),
		Doc: "The image of the pods, which the cluster must be able to pull. By default, it is " +
			"`providers.docker.image`. `--image` overrides both.",
	}, {
		Key:        "providers.kubernetes.network",
		Choices:    []string{provider.NetworkNone, provider.NetworkBridge},
		NeedsTrust: config.Unless(provider.NetworkNone),
		Binding:    config.BindChoice(&s.network),
		TrustWhen:  "unless it is `none`",
		Doc: "The pods' network. `none`, the default, blocks all traffic with a NetworkPolicy. `bridge` leaves the " +
			"cluster's network open. `providers.docker.network` in a config file does not apply here.",
	}, {
		Key:        "providers.kubernetes.cpuRequest",
		Kind:       config.KindNumber,
		Default:    "0.25",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.CPURequest, config.ParseCPUs),
		Format:     config.FormatCPUs,
		Doc:        "The CPU request of each pod. It is lowered to the CPU limit if it is higher.",
	}, {
		Key:        "providers.kubernetes.memoryRequest",
		Default:    "512m",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.MemoryRequest, config.ParseSize),
		Format:     config.FormatSize,
		Doc:        "The memory request of each pod. It is lowered to the memory limit if it is higher.",
	}, {
		Key:        "providers.kubernetes.disk",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.Disk, config.ParseSize),
		Format:     config.FormatSize,
		Doc: "The request and the limit of each pod's ephemeral storage. A pod that exceeds the limit is evicted. " +
			"By default, neither is set, except on GKE Autopilot, where parallel-cc asks for 8 GiB.",
	}, {
		Key:        "providers.kubernetes.imagePullSecrets",
		Kind:       config.KindList,
		NeedsTrust: config.Always,
		Binding:    config.BindList(&s.options.PullSecrets, config.ParseWord),
		Doc:        "The names of the Secrets that are needed to pull the image from a private registry.",
	}, {
		Key:        "providers.kubernetes.gracePeriod",
		Default:    "15m",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.Grace, config.ParsePeriod),
		Format:     config.FormatPeriod,
		Doc: "How long a pod keeps its files after it loses its connection to parallel-cc, so that the changes can " +
			"be recovered.",
	}, {
		Key:        "providers.kubernetes.lifetime",
		Default:    "24h",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.Lifetime, config.ParsePeriod),
		Format:     config.FormatPeriod,
		Doc:        "The longest time that a pod may exist, even if it is kept. A longer `--timeout` extends it.",
	}, {
		Key:        "providers.kubernetes.startTimeout",
		Default:    "30s",
		NeedsTrust: raisesUsersStartTimeout,
		Binding:    config.Bind(&s.options.StartTimeout, config.ParsePeriod),
		Format:     config.FormatPeriod,
		TrustWhen:  "if your config file sets it, and the project file's is longer",
		Doc: "How long a pod may stay unschedulable or stuck before the run fails. Raise it on a cluster that adds " +
			"nodes on demand.",
	}}
}

// Adjust implements config.ProviderSettings. The configured limits carry over to a pod,
// and so does the configured image unless this section has its own.
func (s *settings) Adjust(loaded *config.Loaded) config.Config {
	limits := loaded.Sandbox.Limits
	limits.Pids.Required = false // A pod's spec cannot limit the number of processes.
	return loaded.WithProviderValues(config.ProviderValues{
		Image:   cmp.Or(s.image, loaded.Sandbox.Image),
		Network: s.network,
		Runtime: s.runtimeClass,
		Limits:  limits,
	})
}

// raisesUsersStartTimeout lets a project raise the default without trust, but not a timeout that the user chose.
func raisesUsersStartTimeout(o config.Override) bool {
	return o.UserChose && config.IfRaised(config.ParsePeriod)(o)
}

// parseContextName accepts any single line, because the name of a context may contain spaces.
func parseContextName(text string) (string, error) {
	if text == "" || strings.ContainsAny(text, "\r\n") {
		return "", config.Invalid(text, "a context name", "choose a name from `kubectl config get-contexts`")
	}
	return text, nil
}
