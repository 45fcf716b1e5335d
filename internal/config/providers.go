package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Kubernetes is the section providers.kubernetes.
type Kubernetes struct {
	Context, Namespace string
	// These three take the place of Docker's, which For sees to.
	Image, Network, RuntimeClass string

	CPURequest                    float64
	MemoryRequest, Disk           int64
	PullSecrets                   []string
	Grace, Lifetime, StartTimeout time.Duration
}

func kubernetesSettings() []setting {
	const section = "providers.kubernetes."
	return []setting{{
		key: section + "context", variables: []string{"PARALLEL_CC_KUBERNETES_CONTEXT"}, widens: always,
		flag: "context", alias: "kube-context", usage: "kubeconfig context, by `name`, for --provider kubernetes",
		apply: into(parseText, func(c *Config) *string { return &c.Kubernetes.Context }),
	}, {
		key: section + "namespace", variables: []string{"PARALLEL_CC_KUBERNETES_NAMESPACE"}, widens: always,
		flag: "namespace", alias: "kube-namespace", usage: "namespace of the pod, by `name`, for --provider kubernetes",
		apply: into(parseWord, func(c *Config) *string { return &c.Kubernetes.Namespace }),
	}, {
		key: section + "runtimeClass", variables: []string{"PARALLEL_CC_KUBERNETES_RUNTIME_CLASS"}, widens: always,
		flag: "runtime-class", alias: "kube-runtime-class", usage: "runtime class of the pod, by `name`, for --provider kubernetes",
		apply: into(parseWord, func(c *Config) *string { return &c.Kubernetes.RuntimeClass }),
	}, {
		key:   section + "image",
		apply: into(parseImage, func(c *Config) *string { return &c.Kubernetes.Image }),
	}, {
		key: section + "network", choices: []string{provider.NetworkNone, provider.NetworkBridge}, widens: unless(provider.NetworkNone),
		apply: into(choice[string], func(c *Config) *string { return &c.Kubernetes.Network }),
	}, {
		key: section + "cpuRequest", kind: number, fallback: "0.25", widens: always,
		apply: into(func(v value) (float64, error) { return parseCPUs(v.text) }, func(c *Config) *float64 { return &c.Kubernetes.CPURequest }),
	}, {
		key: section + "memoryRequest", fallback: "512m", widens: always,
		apply: into(func(v value) (int64, error) { return parseMemory(v.text) }, func(c *Config) *int64 { return &c.Kubernetes.MemoryRequest }),
	}, {
		key: section + "disk", widens: always,
		apply: into(func(v value) (int64, error) { return parseMemory(v.text) }, func(c *Config) *int64 { return &c.Kubernetes.Disk }),
	}, {
		key: section + "imagePullSecrets", kind: list, widens: always,
		apply: onto(parseWord, func(c *Config) *[]string { return &c.Kubernetes.PullSecrets }),
	}, {
		key: section + "gracePeriod", fallback: "15m", widens: always,
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.Kubernetes.Grace }),
	}, {
		key: section + "lifetime", fallback: "24h", widens: always,
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.Kubernetes.Lifetime }),
	}, {
		key: section + "startTimeout", fallback: "30s", lifts: liftsStartTimeout,
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.Kubernetes.StartTimeout }),
	}}
}

// Native is the section providers.native. For adds its hosts, and the paths that it shows, to those of Sandbox.
type Native struct {
	AllowHosts allow.List
	// These are absolute, or relative to the checkout.
	AllowRead, AllowWrite, DenyRead []string
}

func nativeSettings() []setting {
	const section = "providers.native."
	paths := func(field func(*Config) *[]string) func(*Config, value) error {
		return func(c *Config, v value) error {
			items := []string{v.text}
			if v.origin.Layer == Environment {
				items = strings.FieldsFunc(v.text, func(r rune) bool { return r == ',' || r == ':' })
			}
			for _, item := range items {
				if item = strings.TrimSpace(item); item == "" || strings.ContainsAny(item, "*?") {
					return invalid(item, "a path", "name a file or a directory, with no pattern; sandbox.hide takes patterns for the checkout")
				}
				*field(c) = append(*field(c), HostPath(item))
			}
			return nil
		}
	}
	return []setting{{
		key: section + "allowedDomains", kind: list, variables: []string{"PARALLEL_CC_NATIVE_ALLOWED_DOMAINS"}, widens: always,
		apply: addHosts(func(c *Config) *allow.List { return &c.Native.AllowHosts }),
	}, {
		key: section + "filesystem.allowRead", kind: list, variables: []string{"PARALLEL_CC_NATIVE_ALLOW_READ_PATHS"}, widens: always,
		apply: paths(func(c *Config) *[]string { return &c.Native.AllowRead }),
	}, {
		key: section + "filesystem.allowWrite", kind: list, variables: []string{"PARALLEL_CC_NATIVE_ALLOW_WRITE_PATHS"}, widens: always,
		apply: paths(func(c *Config) *[]string { return &c.Native.AllowWrite }),
	}, {
		key: section + "filesystem.denyRead", kind: list, variables: []string{"PARALLEL_CC_NATIVE_DENY_READ_PATHS"},
		apply: paths(func(c *Config) *[]string { return &c.Native.DenyRead }),
	}}
}

// E2B is the section providers.e2b.
type E2B struct {
	// These two take the place of Docker's image and network.
	Template, Network string
	Grace, KeepFor    time.Duration
}

func e2bSettings() []setting {
	const section = "providers.e2b."
	return []setting{{
		key: section + "template", fallback: "anthropic-claude-code", variables: []string{"E2B_TEMPLATE"}, widens: always,
		flag: "template", alias: "e2b-template", usage: "sandbox template, by `name`, for --provider e2b",
		apply: into(parseWord, func(c *Config) *string { return &c.E2B.Template }),
	}, {
		key: section + "network", choices: []string{provider.NetworkNone, provider.NetworkBridge}, widens: unless(provider.NetworkNone),
		apply: into(choice[string], func(c *Config) *string { return &c.E2B.Network }),
	}, {
		key: section + "gracePeriod", fallback: "10m", widens: always,
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.E2B.Grace }),
	}, {
		key: section + "keepFor", fallback: "55m", widens: always,
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.E2B.KeepFor }),
	}}
}

// parseWarm takes a bare number for minutes in a variable too.
func parseWarm(v value) (time.Duration, error) {
	if strings.EqualFold(v.text, "off") {
		return 0, nil
	}
	return parseTimeout(value{text: v.text})
}

func parsePeriod(v value) (time.Duration, error) {
	period, err := parseTimeout(v)
	if err != nil || period < time.Second {
		return 0, invalid(v.text, "a duration of a second or more", "write it as 90s, 10m or 2h")
	}
	return period, nil
}

// parseText takes any one line.
func parseText(v value) (string, error) {
	if v.text == "" || strings.ContainsAny(v.text, "\r\n") {
		return "", invalid(v.text, "a name", "give one, or leave the setting out")
	}
	return v.text, nil
}

// For returns the settings as they hold for one provider. What a file says of
// Docker's network, runtime and processes is true of an engine alone, and its image
// and limits carry over where they can. A flag or a variable is for whichever runs.
func (l *Loaded) For(name string) Config {
	c, own := l.Config, Docker{Image: l.Docker.Image, Limits: l.Docker.Limits}
	switch name {
	case "kubernetes":
		own.Image, own.Network, own.Runtime = cmp.Or(c.Kubernetes.Image, own.Image), c.Kubernetes.Network, c.Kubernetes.RuntimeClass
		own.Limits.Pids.Required = false
	case "native":
		c.Docker.Image, own.Image = "", ""
		own.Limits.Memory.Required, own.Limits.CPUs.Required, own.Limits.Pids.Required = false, false, false
		c.Sandbox = l.withNative(c.Sandbox)
	case "e2b":
		c.Docker.Image, own = c.E2B.Template, Docker{Image: c.E2B.Template, Network: c.E2B.Network}
		// The smallest plan ends a sandbox after an hour, with its work.
		c.ImageFlag, c.Agent.Timeout = "--template", 55*time.Minute
	default:
		return c
	}
	own.Network = cmp.Or(own.Network, provider.NetworkNone)
	replace(l, "image", &c.Docker.Image, own.Image)
	replace(l, "network", &c.Docker.Network, own.Network)
	replace(l, "runtime", &c.Docker.Runtime, own.Runtime)
	replace(l, "memoryLimit", &c.Docker.Limits.Memory, own.Limits.Memory)
	replace(l, "cpuLimit", &c.Docker.Limits.CPUs, own.Limits.CPUs)
	replace(l, "pidsLimit", &c.Docker.Limits.Pids, own.Limits.Pids)
	return c
}

// replace sets one of Docker's settings, unless that was given for this very command.
func replace[T any](l *Loaded, key string, setting *T, with T) {
	if layer := l.Origin("providers.docker." + key).Layer; layer != Flag && layer != Environment {
		*setting = with
	}
}

// withNative makes the section's paths mounts, which the workspace then checks and guards like any other.
func (l *Loaded) withNative(s Sandbox) Sandbox {
	s.AllowHosts, s.Mounts, s.Hide = slices.Concat(s.AllowHosts, l.Native.AllowHosts), slices.Clone(s.Mounts), slices.Clone(s.Hide)
	for i, path := range slices.Concat(l.Native.AllowWrite, l.Native.AllowRead) {
		file, _, inCheckout := l.place(path)
		if !inCheckout && !slices.ContainsFunc(s.Mounts, func(m provider.Mount) bool { return m.Target == file }) {
			s.Mounts = append(s.Mounts, provider.Mount{Source: file, Target: file, Writable: i < len(l.Native.AllowWrite)})
		}
	}
	for _, path := range l.Native.DenyRead {
		if _, name, inCheckout := l.place(path); inCheckout {
			s.Hide = append(s.Hide, "/"+strings.NewReplacer(`\`, `\\`, "[", `\[`, "{", `\{`).Replace(name))
		}
	}
	return s
}

// DeniedPaths returns those of providers.native.filesystem.denyRead that lie outside the checkout.
func (l *Loaded) DeniedPaths() (files []string) {
	for _, path := range l.Native.DenyRead {
		if file, _, inCheckout := l.place(path); !inCheckout {
			files = append(files, file)
		}
	}
	return files
}

// place makes a path absolute, and returns its name in the checkout too.
func (l *Loaded) place(path string) (file, name string, inCheckout bool) {
	if file = filepath.Clean(path); !filepath.IsAbs(file) {
		file = filepath.Join(l.checkout, file)
	}
	parent, _ := fsutil.Resolve(filepath.Dir(file))
	name, inCheckout = fsutil.Within(l.checkout, filepath.Join(cmp.Or(parent, filepath.Dir(file)), filepath.Base(file)))
	return file, name, inCheckout
}

// CheckFlagsFor refuses a flag that only another provider could obey.
func (l *Loaded) CheckFlagsFor(name string) error {
	for _, s := range l.table {
		section, isProviders := strings.CutPrefix(s.key, "providers.")
		owner, _, _ := strings.Cut(section, ".")
		isShared := owner == "docker" && (name == "kubernetes" || (s.flag != "image" && s.flag != "pull"))
		if isProviders && owner != name && !isShared && l.Origin(s.key).Layer == Flag {
			return hint.New("--"+s.flag+" is for the provider "+owner+", and this run has "+name, "use --provider "+owner+", or leave the flag out")
		}
	}
	return nil
}
