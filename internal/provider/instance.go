package provider

// State is the lifecycle state of a sandbox.
type State string

// The states of a sandbox.
const (
	Created State = "created"
	Running State = "running"
	Paused  State = "paused"
	Stopped State = "stopped"
)

// Instance describes a sandbox that exists.
type Instance struct {
	ID ID
	// Handle is the provider's own name for the sandbox, such as a container id.
	Handle string
	State  State
	// VolumeOnly is set by List if only the sandbox's workspace volume remains.
	VolumeOnly bool
	// Removing is set by List if the sandbox is being removed already.
	Removing bool
	// Applied is set only by Create.
	Applied Applied
}

// Applied records the choices that a provider made where a Spec left them open.
type Applied struct {
	// User is the sandbox's user, as UID:GID.
	User string
	// Limits has a zero value for each limit that is not enforced.
	Limits Limits
	// Cache means that the sandbox has a cache at CacheDir.
	Cache bool
	// HostUser means that the files that the sandbox writes belong to the host's user.
	HostUser bool
	// VirtualMachine means that the sandbox is a virtual machine, whose confinement cannot be checked from inside.
	VirtualMachine bool
	// NetworkVerified means that the sandbox has a network interface, which was tested and found to reach nothing.
	NetworkVerified bool
	// Image is the id of the image.
	Image string
	// ReadOnly means that the image's files are read-only, even if the Spec did not ask for that.
	ReadOnly bool
	// Guest is the path of the guest inside the sandbox.
	Guest string
	// Volumes are the paths at which the image declares a volume.
	Volumes []string
	// HiddenPaths are the paths inside the sandbox at which the provider itself hides a file of the host.
	HiddenPaths []string
	// HostPaths says what became of Spec.HostPaths.
	HostPaths HostPathResult
}
