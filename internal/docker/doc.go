// Package docker is the provider for Docker Engine and for the engines that offer its API: Docker Desktop, Colima,
// rootless Docker and Podman. No other package imports the Docker SDK.
//
// The package has three layers:
//
//   - Provider, and one small type for each optional feature, implement the interfaces of package provider.
//     Start reading at create.go, dial.go and lifecycle.go.
//   - planner turns a provider.Spec into a containerPlan, which gives the configuration of the hardened container.
//   - engine is a connection to one engine, with a service each for containers, images, volumes and networks.
//     Their requests go through apiClient, which adds timeouts and retries, and explains failures.
//
// Most of a run's start-up time is spent in Create and Dial, so every request that they add makes each run slower.
package docker
