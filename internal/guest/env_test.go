//go:build linux

package main

import (
	"strconv"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestEachSourceOfVariablesOverridesThePreviousOne(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"env": "C=file\x00D=file\x00"})
	spec := tunnel.Exec{
		DefaultEnv: []tunnel.Raw{"A=default", "B=default"},
		EnvFile:    tunnel.Raw(dir + "/env"),
		Env:        []tunnel.Raw{"D=a=b"},
		PathPrefix: "/first",
	}
	got := commandEnv(spec, []string{"B=image", "C=image"})
	Equal(t, "the environment", strings.Join(got, " "), "PATH=/first:"+defaultPath+" A=default B=image C=file D=a=b")
}

// The test has no clock. With this many variables, linear code takes a fraction of a second, and code
// that searched the list for each name would make 10^11 comparisons and run into the timeout of go test.
func TestAHugeEnvironmentIsMergedInLinearTime(t *testing.T) {
	t.Parallel()
	const count = 300_000
	spec := tunnel.Exec{PathPrefix: "/first"}
	var imageEnv []string
	for i := range count {
		name := "V" + strconv.Itoa(i)
		imageEnv = append(imageEnv, name+"=image")
		spec.Env = append(spec.Env, tunnel.Raw(name+"=user"))
	}
	env := commandEnv(spec, imageEnv)
	Equal(t, "the number of variables, with PATH", len(env), count+1)
	Equal(t, "the last variable", env[count], string(spec.Env[count-1]))
}
