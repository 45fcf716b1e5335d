package cmd

import (
	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/docker"
	"parallel-cc/internal/provider/e2b"
	"parallel-cc/internal/provider/factory"
	"parallel-cc/internal/provider/kube"
	"parallel-cc/internal/provider/native"
)

// factories is the one list of providers, in the order that auto prefers them.
func factories() factory.List {
	return factory.List{
		docker.Factory(),
		native.Factory(),
		e2b.Factory(),
		kube.Factory(),
	}
}

// schema describes every setting, including those of the providers.
func schema() config.Schema {
	return config.Schema{Providers: factories().Sections(), AgentName: agent.Name}
}
