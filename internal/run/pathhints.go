package run

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/outside"
)

// pathAdviser finds the host paths that a command probably needed, and that its sandbox lacks.
type pathAdviser struct {
	command Command
	box     *sandbox.Sandbox
	work    *workspace.Record
	// dir is the host path of the command's working directory.
	dir string
}

// explainPaths prints at most one message about a host path that the sandbox lacks. If the program was not found, the
// message becomes the hint of the outcome's problem instead. It reads no file unless the command has failed.
func (e *execution) explainPaths(ctx context.Context, outcome supervise.Outcome, workdir string) supervise.Outcome {
	work := e.box.Workspace()
	failure, notStarted := errors.AsType[*tunnel.Failure](outcome.Problem)
	hasOtherCause := outcome.Problem != nil && (!notStarted || failure.Reason != tunnel.NotFound)
	wasStopped := outcome.Signal != 0 || outcome.Received != 0 || (outcome.CutShort() && !notStarted)
	if work == nil || e.box.IsUsersContainer() || hasOtherCause || wasStopped {
		return outcome
	}
	adviser := pathAdviser{command: e.command, box: e.box, work: work, dir: work.Checkout}
	if name, inside := fsutil.Below(provider.WorkspaceDir, provider.WorkspacePath(workdir, work.HostPaths())); inside {
		adviser.dir = filepath.Join(work.Checkout, name)
	}
	advice := adviser.advise(ctx, outcome.ExitCode, notStarted)
	switch {
	case advice == "":
	case notStarted:
		outcome.Problem = hint.With(failure, advice)
	default:
		e.log.Warnf("%s", advice)
	}
	return outcome
}

// advise returns "" if no path seems to be missing. notStarted means that the command's program was not found.
func (a pathAdviser) advise(ctx context.Context, exitCode int, notStarted bool) string {
	// A command that names a skipped path may even succeed, and have used other files than the checkout's.
	if advice := a.adviseOnSkippedPath(); advice != "" || exitCode == 0 {
		return advice
	}
	if notStarted && !strings.Contains(a.program(), "/") {
		return "" // The image lacks the program.
	}
	if advice := a.adviseOnVirtualenv(ctx, exitCode); advice != "" || notStarted {
		return advice
	}
	return a.adviseOnDependencies(ctx)
}

func (a pathAdviser) program() string {
	if len(a.command.Args) == 0 {
		return ""
	}
	return a.command.Args[0]
}

// mentions reports whether one of the command's arguments, or of the variables that the user named, contains text.
func (a pathAdviser) mentions(text string) bool {
	return slices.ContainsFunc(slices.Concat(a.command.Args, a.command.env.named), func(word string) bool {
		return strings.Contains(word, text)
	})
}

func (a pathAdviser) adviseOnSkippedPath() string {
	for _, skipped := range a.work.Sandbox.SkippedPaths {
		if a.mentions(skipped.Path) {
			return describeSkippedPath(skipped) + "; use a relative path, which works in both places"
		}
	}
	return ""
}

func describeSkippedPath(skipped provider.SkippedPath) string {
	return fmt.Sprintf("in the sandbox, %s is not the checkout, because %s", skipped.Path, skipped.Reason)
}

func (a pathAdviser) adviseOnVirtualenv(ctx context.Context, exitCode int) string {
	const recreate = "create the environment in the sandbox, with `python3 -m venv`"
	venv, found := outside.FindVirtualenv(a.work.Checkout, a.dir, a.words())
	if !found {
		return ""
	}
	name, _ := fsutil.Within(a.work.Checkout, venv.Dir)
	// Many commands fail for their own reasons in a checkout that merely has an environment.
	isHiddenBehindProgram := exitCode == supervise.ExitNotFound || a.command.programName() == "make"
	if !a.mentions(path.Base(name)+"/") && !isHiddenBehindProgram {
		return ""
	}
	missing := a.findMissing(ctx, []string{path.Join(provider.WorkspaceDir, name, "pyvenv.cfg"), venv.Interpreter})
	lacksEnvironment, lacksInterpreter := missing[0], missing[1]
	problem := fmt.Sprintf("the virtual environment %s uses %s, which is not in the sandbox", name, venv.Interpreter)
	switch {
	case lacksEnvironment && a.work.Copy:
		return fmt.Sprintf("the virtual environment %s is not in the copy of the checkout; %s `--show %s`",
			name, a.howToAdd(), hint.ShellQuote("/"+name))
	case lacksInterpreter && venv.Installation() != "" && a.canMount():
		return fmt.Sprintf("%s; %s `--mount %s`", problem, a.howToAdd(), hint.ShellQuote(venv.Installation()))
	case lacksInterpreter:
		return problem + "; choose an image that has that program, or " + recreate
	case len(a.work.Sandbox.SkippedPaths) > 0:
		return describeSkippedPath(a.work.Sandbox.SkippedPaths[0]) + "; " + recreate
	}
	return ""
}

// words returns the command's arguments, and the words of those that may be command lines.
func (a pathAdviser) words() []string {
	words := slices.Clone(a.command.Args)
	for _, arg := range a.command.Args {
		words = append(words, strings.Fields(arg)...)
	}
	return words
}

func (a pathAdviser) adviseOnDependencies(ctx context.Context) string {
	dependencies := outside.Dependencies(a.work.Checkout, a.dir)
	var markers []string
	for _, dependency := range dependencies {
		markers = append(markers, path.Join(a.sandboxPathOf(dependency), dependency.Marker))
	}
	missing := a.findMissing(ctx, markers)
	first := slices.Index(missing, true)
	if first < 0 {
		return ""
	}
	problem := fmt.Sprintf("%s depends on %s, which is outside the checkout, and so is not in the sandbox",
		filepath.Base(dependencies[first].Manifest), dependencies[first].Written)
	if !a.canMount() {
		return problem
	}
	var flags []string
	for i, dependency := range dependencies {
		if missing[i] {
			flags = append(flags, "--mount "+hint.ShellQuote(fromUsersDir(dependency.Path)))
		}
	}
	return fmt.Sprintf("%s; %s `%s`", problem, a.howToAdd(), strings.Join(flags, " "))
}

// sandboxPathOf returns where a program in the sandbox looks for a dependency.
func (a pathAdviser) sandboxPathOf(dependency outside.Dependency) string {
	if filepath.IsAbs(dependency.Written) {
		return dependency.Path
	}
	relative, _ := filepath.Rel(a.work.Checkout, dependency.Path)
	return path.Join(a.command.Checkout.Root(), filepath.ToSlash(relative))
}

// fromUsersDir returns a host path relative to the user's working directory, unless that would be longer.
func fromUsersDir(file string) string {
	dir, _ := fsutil.Resolve(".")
	relative, err := filepath.Rel(dir, file)
	if err != nil || len(relative) > len(file) {
		return file
	}
	return relative
}

// canMount reports whether a mount without a destination could work for this checkout.
func (a pathAdviser) canMount() bool {
	return runtime.GOOS != "windows" && a.box.Provider().Capabilities().BindMounts && !a.work.Sandbox.Remote
}

// howToAdd returns the words before a flag that only a run that creates its sandbox accepts.
func (a pathAdviser) howToAdd() string {
	if a.box.IsAttached() {
		return "create a new sandbox with"
	}
	return "add"
}

// findMissing reports, for each path, whether the sandbox lacks it. None counts as missing if the guest cannot say.
func (a pathAdviser) findMissing(ctx context.Context, paths []string) []bool {
	const timeout = 2 * time.Second
	missing := make([]bool, len(paths))
	if len(paths) == 0 {
		return missing
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, _ := a.box.Guest().Examine(ctx, tunnel.Examine{Paths: tunnel.Convert[tunnel.Raw](paths)})
	for i, file := range answer.Files {
		missing[i] = file == tunnel.FileSummary{}
	}
	return missing
}
