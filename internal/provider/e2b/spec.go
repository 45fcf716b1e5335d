package e2b

import (
	"cmp"
	"strings"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// defaultUser is the user that E2B adds to every template.
const defaultUser = "user"

// The keys of a sandbox's metadata. With their values, any process can take over the sandbox.
const (
	keyPrefix  = "parallel-cc."
	ownerKey   = keyPrefix + "owner"
	sessionKey = keyPrefix + "session"
	userKey    = keyPrefix + "user"
	leaseKey   = keyPrefix + "lease"
	keepKey    = keyPrefix + "keep"
)

// validateSpec refuses the settings that this provider cannot honour.
func validateSpec(spec provider.Spec) error {
	const (
		fixedSize     = "an E2B sandbox has the size of its template, and no other limit"
		otherTemplate = "leave it out, and choose another --template"
	)
	refuse := remote.RefuseSetting
	switch {
	case len(spec.Mounts) > 0:
		return refuse("mount", "an E2B sandbox cannot mount this machine's files", remote.MountHint)
	case spec.Limits.Memory.Required:
		return refuse("memory", fixedSize, otherTemplate)
	case spec.Limits.CPUs.Required:
		return refuse("cpus", fixedSize, otherTemplate)
	case spec.Limits.Pids.Required:
		return refuse("pids", fixedSize, "leave it out")
	case spec.Runtime != "":
		return refuse("runtime", "an E2B sandbox is a virtual machine, with no runtime to choose", "leave it out")
	case spec.ReadOnly:
		return refuse("read-only", "an E2B sandbox's files cannot be made read-only", "leave it out")
	case strings.Contains(spec.User, ":"):
		return refuse("user", "E2B takes the name of a user, and no group", "write NAME alone")
	case spec.User != "" && strings.Trim(spec.User, "0123456789") == "":
		return refuse("user", "E2B takes the name of a user, and no number", "write the name, such as user or root")
	case !remote.IsKnownNetwork(spec.Network):
		return refuse("network", "an E2B sandbox has no network "+spec.Network, "use none, or bridge for the internet")
	}
	return remote.ValidateLabels(spec.Labels, keyPrefix)
}

// createRequest is the body of a request to create a sandbox. It holds no secret.
type createRequest struct {
	timeoutRequest
	Template string `json:"templateID"`
	// Secure makes the daemon require a token. The /v2 route does that even without this field.
	Secure   bool `json:"secure"`
	Internet bool `json:"allow_internet_access"`
	Network  struct {
		// Public must be sent as false. Otherwise every port in the sandbox, even the broker's, has a public address.
		Public bool `json:"allowPublicTraffic"`
	} `json:"network"`
	Metadata map[string]string `json:"metadata"`
}

func newCreateRequest(spec provider.Spec, options Options) createRequest {
	lease := remote.Lease{Duration: options.Grace}
	if spec.Keep && !spec.AutoRemove {
		lease.Duration = options.KeepFor
	}
	metadata := map[string]string{
		ownerKey:   spec.Owner,
		sessionKey: string(spec.ID),
		userKey:    cmp.Or(spec.User, defaultUser),
		leaseKey:   lease.Duration.String(),
	}
	if spec.Keep {
		metadata[keepKey] = "true"
	}
	for _, label := range spec.Labels {
		metadata[label.Key] = label.Value
	}
	return createRequest{
		timeoutRequest: newTimeoutRequest(lease.Timeout()),
		Template:       spec.Image,
		Secure:         true,
		Internet:       spec.Network == provider.NetworkBridge,
		Metadata:       metadata,
	}
}
