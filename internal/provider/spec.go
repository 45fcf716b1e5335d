package provider

import "time"

// Paths that are the same in every sandbox.
const (
	WorkspaceDir = "/workspace"
	HomeDir      = "/home/sandbox"
	CacheDir     = HomeDir + "/.cache"
	// RuntimeDir holds the files that parallel-cc gives a sandbox after the sandbox has started.
	RuntimeDir = HomeDir + "/.parallel-cc"
	// PrivateDir holds the guest. The user cannot mount anything in it.
	PrivateDir = "/.parallel-cc"
	GuestPath  = PrivateDir + "/bin/guest"
)

// The values of Spec.Network that mean the same to every provider.
// Any other value names one of the provider's own networks.
const (
	NetworkNone   = "none"
	NetworkBridge = "bridge"
	NetworkHost   = "host"
)

// Spec describes a sandbox to create. It holds no secret, because environment variables are
// sent through the tunnel with each command.
type Spec struct {
	ID ID
	// Owner marks the sandbox as belonging to one user's state directory.
	Owner   string
	Image   string
	Pull    Pull
	Network string
	Limits  Limits
	// ShmSize is the size of /dev/shm in bytes. With zero, the size follows the memory limit.
	ShmSize int64
	// User is NAME|UID[:GROUP|GID], or empty for the host's user.
	User    string
	Runtime string
	// ReadOnly makes the image's own files read-only.
	ReadOnly bool
	// Keep lets the sandbox outlive its first tunnel, and lets its files survive a stop.
	Keep bool
	// AutoRemove means that a sandbox with Keep must still be removed when its owning process ends.
	AutoRemove bool
	// Timeout is the command's timeout, for a provider that sets a deadline of its own. Zero means none.
	Timeout time.Duration
	// SkipAuth stops Probe from using any credential. It is set when the user has not chosen this provider.
	SkipAuth bool
	// WaitForCapacity makes Create wait, rather than fail, when something such as a quota is used up.
	WaitForCapacity bool
	// Bare creates a sandbox for assembling an image, with no home directory of its own
	// and none of the environment variables that parallel-cc adds.
	Bare bool
	// Container names an existing container of the user's to run in; see Capabilities.ExistingContainers.
	// When it is set, every other field but ID and User is ignored.
	Container string
	Labels    []Label
	Mounts    []Mount
	// HostPaths are further paths that should lead to the workspace. A required one comes first.
	HostPaths []HostPath
	// WorkspaceVolume asks a VolumeProvider for an empty WorkspaceDir that is not a path of the host.
	WorkspaceVolume bool
	// ReuseVolume, with WorkspaceVolume, asks for the volume that this ID had before.
	ReuseVolume bool
	// Remote, with WorkspaceVolume, means that the provider must not rely on seeing any file of the host.
	Remote bool
	// Scratch, if set, is a private host directory that outlasts the sandbox.
	Scratch string
	// Cache is a host directory to mount at CacheDir. It is used only if the sandbox runs as the
	// host's user, who could not delete files that another user wrote.
	Cache string
}

// Limits bounds the resources that a sandbox may use.
type Limits struct {
	Memory Limit[int64] // in bytes, with no swap
	CPUs   Limit[float64]
	Pids   Limit[int64]
}

// Limit is the bound on one resource. A Value of zero means no limit.
type Limit[T int64 | float64] struct {
	Value T
	// Required is set when the user chose the value. A provider must enforce a required limit or fail.
	// It may lower or drop a limit that is only a default.
	Required bool
}

// Label is a key and value that the user attaches to a sandbox.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Mount makes a host path visible inside the sandbox.
type Mount struct {
	// Source is a host path with its links resolved. If it is empty, an empty directory hides Target.
	Source   string `json:"source,omitempty"`
	Target   string `json:"target"`
	Writable bool   `json:"writable"`
	// AtHostPath means that the user gave no destination, so the mount must not cover any of the image's files.
	AtHostPath bool `json:"atHostPath,omitempty"`
	// HostUserOnly makes the mount read-only unless the sandbox runs as the host's user,
	// who could not delete files that another user wrote.
	HostUserOnly bool `json:"-"`
}
