package makeflags

import (
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/secret"
)

// SubMake works out the variables that let a make in a sandbox behave as a sub-make of the make that started
// parallel-cc.
type SubMake struct {
	// Env is the host's environment.
	Env hostenv.Env
	// Passed holds the variables that the user passes to the sandbox explicitly.
	Passed hostenv.Env
	// IsWithheld reports whether a variable must stay outside for a reason of the caller's.
	IsWithheld func(name string) bool
	// CPUs is the sandbox's limit, or zero for none.
	CPUs float64
	// Checkout is the host path that the sandbox has as its workspace. If it is empty, no path is translated.
	Checkout string
	// Root is the path at which the command sees Checkout.
	Root string
	Log  interface {
		Warnf(format string, args ...any)
	}
}

// Variables returns NAME=VALUE entries. It returns none if no make is running, or if the user passes MAKEFLAGS.
func (s SubMake) Variables() []string {
	text := s.Env.Get("MAKEFLAGS")
	level := s.Env.Get("MAKELEVEL")
	if (text == "" && level == "") || s.isPassed("MAKEFLAGS") {
		return nil
	}
	flags := Parse(text)
	if flags.UnknownJobs {
		flags.Options = append(flags.Options, fmt.Sprint("-j", s.usableCPUs()))
	}
	s.warn(s.withhold(&flags), flags.UnknownVariables)

	hostPaths := s.checkoutPaths()
	for i, option := range flags.Options {
		flags.Options[i] = translatePaths(option, hostPaths, s.Root)
	}
	var env []string
	for i, variable := range flags.Variables {
		flags.Variables[i].Value = translatePaths(variable.Value, hostPaths, s.Root)
		// Make has exported the expanded value, for recipes that are not make. It never exports SHELL that way.
		if value, exported := s.Env.Lookup(variable.Name); exported && variable.Name != "SHELL" {
			env = append(env, variable.Name+"="+translatePaths(value, hostPaths, s.Root))
		}
	}
	if level != "" {
		env = append(env, "MAKELEVEL="+level)
	}
	return append(env, "MAKEFLAGS="+flags.String())
}

func (s SubMake) isPassed(name string) bool {
	_, isSet := s.Passed.Lookup(name)
	return isSet
}

func (s SubMake) usableCPUs() int {
	if s.CPUs > 0 {
		return int(math.Ceil(s.CPUs))
	}
	return runtime.NumCPU()
}

// withhold removes from flags whatever is secret or is true only of the host, and returns the names of what it removed.
// A variable that the user passes explicitly stays.
func (s SubMake) withhold(flags *Flags) []string {
	secrets := s.secretValues(flags.Variables)
	isSecret := func(name, value string) bool {
		containsSecret := slices.ContainsFunc(secrets, func(text string) bool { return strings.Contains(value, text) })
		return containsSecret || secret.IsInBuildSetting(name, value)
	}
	var withheld []string
	flags.Variables = slices.DeleteFunc(flags.Variables, func(v Variable) bool {
		if s.isPassed(v.Name) {
			return false
		}
		hasSecret := isSecret(v.Name, v.Value) || isSecret(v.Name, s.Env.Get(v.Name))
		if !hasSecret && !DescribesHost(v.Name) && !s.IsWithheld(v.Name) {
			return false
		}
		withheld = append(withheld, v.Name)
		return true
	})
	flags.Options = slices.DeleteFunc(flags.Options, func(option string) bool {
		text, isEval := strings.CutPrefix(option, "--eval=")
		if !isEval || !isSecret("", text) {
			return false
		}
		withheld = append(withheld, "--eval")
		return true
	})
	return withheld
}

// secretValues returns the expanded values of the secret variables, which other variables may contain.
func (s SubMake) secretValues(variables []Variable) []string {
	var entries []string
	for _, v := range variables {
		if secret.IsInBuildSetting(v.Name, v.Value) && !s.isPassed(v.Name) {
			entries = append(entries, v.Name+"="+s.Env.Get(v.Name))
		}
	}
	return secret.Texts(entries)
}

// DescribesHost reports whether the sandbox needs its own value of a variable.
func DescribesHost(name string) bool {
	isProxy := slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"}, strings.ToLower(name))
	return isProxy || slices.Contains([]string{"PATH", "HOME", "TMPDIR", "SSH_AUTH_SOCK"}, name)
}

func (s SubMake) warn(withheld []string, unknownVariables bool) {
	if len(withheld) > 0 {
		s.Log.Warnf("these variables from make's command line were not passed to the sandbox, "+
			"because they look like secrets or apply only to the host: %s; use --env NAME to pass one",
			strings.Join(withheld, ", "))
	}
	if unknownVariables {
		s.Log.Warnf("variables from make's command line were not passed to the sandbox, " +
			"because this version of make does not list them under `make -e`; use --env NAME to pass one")
	}
}

// checkoutPaths returns the paths by which a makefile may know the checkout: its own, and any through a symbolic link
// in $PWD.
func (s SubMake) checkoutPaths() []string {
	if s.Checkout == "" || s.Checkout == "/" {
		return nil
	}
	paths := []string{s.Checkout}
	for dir := s.Env.Get("PWD"); filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if resolved, _ := fsutil.Resolve(dir); resolved == s.Checkout {
			paths = append(paths, dir)
		}
	}
	return paths
}
