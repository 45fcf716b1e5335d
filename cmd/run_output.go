package cmd

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"parallel-cc/internal/background"
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/terminal"
)

// runReport prints what became of a run or an exec.
type runReport struct {
	out output
	// job has only its Command set for an exec.
	job run.Job
	// name is the session's name, if it has one.
	name string
}

// print reports the end of a run, and returns the error that ends the program. err is the error of the run itself.
func (r runReport) print(result run.Result, err error) error {
	printRunAudit(r.out.log, result, err)
	if result.Changes.Kept && (!r.job.Detached || err != nil) {
		defer r.printKeptTips(result)
	}
	switch {
	case err != nil:
		return err
	case r.job.Sandbox.DryRun:
		return printPlan(r.out, r.job.Checkout, result, nil)
	case !r.job.Idle || result.Reason != "":
		return r.printOutcome(result)
	case !result.KeepsForwarding(): // Otherwise the process prints this when it detaches.
		r.printStarted(r.out.stdout, result)
	}
	return nil
}

func (r runReport) printKeptTips(result run.Result) {
	name := displayName(result.Session, r.name)
	r.out.log.Tipf("the sandbox is kept: `parallel-cc sandbox exec %s` opens a shell in it, "+
		"and `parallel-cc sandbox kill %[1]s` removes it", name)
	var ports []string
	for _, port := range result.Ports {
		ports = append(ports, fmt.Sprint(port.Port))
	}
	if len(ports) > 0 {
		r.out.log.Tipf("the sandbox's ports are no longer forwarded; to forward them again, "+
			"run `parallel-cc sandbox port %s %s`", name, strings.Join(ports, " "))
	}
}

// detachFrom returns the function for run.Caller.OnDetach, which prints the session's id and leaves the terminal.
func (r runReport) detachFrom(streams terminal.Streams) func(run.Result) {
	return func(result run.Result) {
		background.Release(streams, func(stdout io.Writer) { r.printStarted(stdout, result) })
	}
}

// printStarted reports a run that goes on in the background, or that has only created its sandbox. It ignores a failed
// write, because `sandbox list` still finds the run.
func (r runReport) printStarted(stdout io.Writer, result run.Result) {
	if r.out.json {
		_ = printJSON(stdout, r.startedDocument(result))
		return
	}
	fmt.Fprintln(stdout, result.Session)
}

// printOutcome reports a command that has ended, and returns the error that ends the program.
func (r runReport) printOutcome(result run.Result) error {
	printSummary(r.out.log, result)
	failure := r.printProblem(result)
	if r.out.json {
		if err := printJSONResult(r.out.stdout, r.document(result, failure), failure == nil); err != nil {
			return err
		}
	}
	return commandExit(result, r.job.Prompt != "")
}

// printProblem prints what went wrong, if parallel-cc knows more about it than the command has said. It returns the
// error for the JSON document, which is nil for a success.
func (r runReport) printProblem(result run.Result) error {
	problem := result.Problem
	if result.ExitCode == 0 {
		if problem != nil {
			r.out.log.Warnf("%v; %s", problem, hint.Of(problem))
		}
		problem = result.Delivered.Err
	}
	switch {
	case problem != nil:
		r.out.printError(problem)
		return problem
	case result.ExitCode != 0:
		return fmt.Errorf("the command exited with %d", result.ExitCode)
	case !result.Succeeded():
		return errors.New("the command was interrupted")
	}
	return nil
}

// announceFallback says so if "auto" has chosen another provider than the one that it prefers.
func announceFallback(log *terminal.Printer, settings *config.Loaded, manager sandbox.Manager) {
	if isImageFallback(settings, manager) {
		log.Infof("using the %s provider to run the image, because %s", manager.Provider.Name(), imageFallbackReason)
		return
	}
	if isFallback(settings, manager) {
		log.Infof("using the %s provider, because %s; "+
			"to make it the default and hide this message, run `parallel-cc config set defaultProvider %[1]s`",
			manager.Provider.Name(), fallbackReason)
	}
}
