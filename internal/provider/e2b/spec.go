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
		fixedSize     = "the e2b provider does not support resource limits, because the E2B template sets the size"
		otherTemplate = "remove the limit, and choose an E2B template of the right size with --template"
		useUserName   = "give only a user name, such as --user user or --user root"
	)
	refuse := remote.RefuseSetting
	switch {
	case len(spec.Mounts) > 0:
		return refuse("mount", "an E2B sandbox cannot mount the host's files", remote.MountHint)
	case spec.Limits.Memory.Required:
		return refuse("memory", fixedSize, otherTemplate)
	case spec.Limits.CPUs.Required:
		return refuse("cpus", fixedSize, otherTemplate)
	case spec.Limits.Pids.Required:
		return refuse("pids", "the e2b provider does not support a process limit", "run without --pids")
	case spec.ShmSize != 0:
		return refuse("shm-size", "the e2b provider cannot set the size of /dev/shm", "run without --shm-size")
	case spec.Runtime != "":
		return refuse("runtime", "the e2b provider does not support container runtimes", "run without --runtime")
	case spec.ReadOnly:
		return refuse("read-only", "the e2b provider does not support a read-only file system",
			"turn the setting off with --read-only=false")
	case strings.Contains(spec.User, ":"):
		return refuse("user", "the e2b provider does not support a group", useUserName)
	case spec.User != "" && strings.Trim(spec.User, "0123456789") == "":
		return refuse("user", "the e2b provider does not support a numeric user", useUserName)
	case !remote.IsKnownNetwork(spec.Network):
		return refuse("network", "the e2b provider does not support the network "+spec.Network,
			"use --network none, or --network bridge for internet access")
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
