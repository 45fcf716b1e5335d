package kube

import (
	"fmt"
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestAPodHasTheHostPathUnlessTheImageMay(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"/Users/me/app": "/workspace /Users/me/app; ",
		"/tmp/$(HOME)":  "/workspace; link /tmp/$$(HOME) /workspace",
		"/usr/src/app":  "/workspace; ",
		"/home/node":    "/workspace; ",
		"/srv/a:b":      "/workspace; ",
	} {
		spec := provider.Spec{HostPaths: []provider.HostPath{{Path: name, Source: name, Target: provider.WorkspaceDir}}}
		sandbox := podFor(spec, Options{}).Spec.Containers[0]
		var targets []string
		for _, m := range sandbox.VolumeMounts {
			if m.Name == "workspace" {
				targets = append(targets, m.MountPath)
			}
		}
		_, steps, _ := strings.Cut(strings.Join(sandbox.Command, " "), " prepare ")
		testrig.Equal(t, name, fmt.Sprintf("%s; %s", strings.Join(targets, " "), steps), want)

		spec.HostPaths[0].Required = true
		_, err := planHostPaths(spec)
		testrig.Equal(t, "refused if required: "+name, err != nil, want == "/workspace; ")
	}
}
