package kube

import "parallel-cc/internal/provider"

// podResolver holds the fields of a pod's spec that the guest's resolver needs.
type podResolver struct {
	DNSPolicy       string             `json:"dnsPolicy,omitempty"`
	DNSConfig       dnsConfig          `json:"dnsConfig,omitzero"`
	SecurityContext podSecurityContext `json:"securityContext,omitzero"`
}

type dnsConfig struct {
	Nameservers []string `json:"nameservers"`
}

type podSecurityContext struct {
	Sysctls []sysctl `json:"sysctls,omitempty"`
}

type sysctl struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// resolverFor points an isolated pod at the guest's resolver. Kubernetes counts the sysctl as safe, so every kubelet
// allows it, and so does the restricted Pod Security Standard.
func resolverFor(spec provider.Spec) podResolver {
	if !isIsolated(spec) {
		return podResolver{}
	}
	return podResolver{
		DNSPolicy:       "None",
		DNSConfig:       dnsConfig{Nameservers: []string{provider.ResolverAddress}},
		SecurityContext: podSecurityContext{Sysctls: []sysctl{{Name: provider.LowPortsSysctl, Value: "0"}}},
	}
}
