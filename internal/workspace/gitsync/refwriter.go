package gitsync

import (
	"context"
	"strings"

	"parallel-cc/internal/hint"
)

// takeCommand is a command with which the user can take or inspect the work in a pending ref.
type takeCommand string

const (
	commandGitMerge     takeCommand = "git merge"
	commandShow         takeCommand = "git show"
	commandCheckout     takeCommand = "git checkout"
	commandApplyStash   takeCommand = "git stash apply"
	commandSandboxMerge takeCommand = "parallel-cc sandbox merge"
)

// line returns the command line for a pending ref, in a form that works from the top of the checkout.
func (c takeCommand) line(repo *Repo, ref string) string {
	command := string(c)
	switch {
	case repo.Path == ".":
	case c == commandSandboxMerge:
		command += " --repo " + hint.ShellQuote(repo.Top())
	default:
		command = "git -C " + hint.ShellQuote(repo.Top()) + strings.TrimPrefix(command, "git")
	}
	return command + " " + hint.ShellQuote(ref)
}

// Advice tells the user what to do with a pending ref, given the command that was recorded for that ref.
func Advice(ref, command string) string {
	if strings.HasSuffix(command, " show "+hint.ShellQuote(ref)) {
		return "to review them, run `" + command + "`"
	}
	return "to apply them, run `" + command + "`"
}

// refWriter writes refs on the host, and records them in the reflogs under the run's label.
type refWriter struct {
	repo     *Repo
	label    string
	reviewer *reviewer
	report   *report
}

func (w *refWriter) reflogMessage() string { return "parallel-cc: run " + w.label }

// update runs commands of `git update-ref --stdin` as one transaction.
func (w *refWriter) update(ctx context.Context, commands ...string) error {
	return w.updateWithMessage(ctx, w.reflogMessage(), commands...)
}

func (w *refWriter) updateWithMessage(ctx context.Context, message string, commands ...string) error {
	_, err := w.repo.gitWithCommitter().RunWithInput(ctx, joinLines(commands),
		"update-ref", "--no-deref", "--create-reflog", "-m", message, "--stdin")
	return err
}

// savePending creates a pending ref for an object, adds either it or the error to the report, and reports whether it
// succeeded. The name is a ref of the sandbox, or a word that describes the object.
func (w *refWriter) savePending(ctx context.Context, name, oid, reason string, command takeCommand) bool {
	ref := pendingPrefix + w.label + "/" + strings.TrimPrefix(name, "refs/")
	if err := w.update(ctx, "update "+ref+" "+oid); err != nil {
		w.report.addError(err)
		return false
	}
	if w.reviewer.addsWithheldFile(oid) {
		// A merge would track the user's own file, or overwrite it if git ignores it.
		command = commandShow
	}
	pending := PendingRef{Repo: w.repo.Path, Ref: ref, Reason: reason, Command: command.line(w.repo, ref)}
	w.report.outcome.PendingRefs = append(w.report.outcome.PendingRefs, pending)
	return true
}
