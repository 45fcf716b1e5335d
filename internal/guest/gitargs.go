//go:build linux

package main

import (
	"slices"
	"strings"
)

// skipGitOptions removes the options that come before git's subcommand.
func skipGitOptions(args []string) []string {
	for len(args) > 1 && isOption(args[0]) {
		switch args[0] {
		case "-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source":
			args = args[2:] // These take the next argument as their value.
		default:
			args = args[1:]
		}
	}
	return args
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// onlyCompares reports whether a git subcommand, with its arguments, is known not to store the files that it cleans.
func onlyCompares(args []string) bool {
	if len(args) == 0 {
		return false
	}
	options := args[1:]
	hasAny := func(names ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return slices.Contains(names, option) })
	}
	switch args[0] {
	case "commit":
		return commitsOnlyTheIndex(options)
	case "checkout", "switch":
		return !hasAny("-m", "--merge")
	case "update-index":
		hasPath := slices.ContainsFunc(options, func(arg string) bool { return !isOption(arg) })
		return hasAny("--refresh", "--really-refresh") && !hasAny("--stdin", "--again", "-g") && !hasPath
	case "hash-object":
		return !hasAny("-w")
	case "status", "diff", "diff-files", "diff-index", "ls-files", "blame", "annotate", "grep", "describe",
		"reset", "restore", "rm", "mv", "clean", "read-tree", "checkout-index",
		"merge", "pull", "rebase", "cherry-pick", "revert", "sparse-checkout":
		return true
	default:
		return false
	}
}

// commitsOnlyTheIndex reports whether the arguments of `git commit` are known to stage nothing.
func commitsOnlyTheIndex(args []string) bool {
	for i := 0; i < len(args); i++ {
		switch classifyCommitArg(args[i]) {
		case mayStage:
			return false
		case safeWithValue:
			i++
		case safe:
		}
	}
	return true
}

// commitArgKind says whether an argument of `git commit` can make it stage files.
type commitArgKind int

const (
	// mayStage is a path, an option such as -a, or any option that is not known.
	mayStage commitArgKind = iota
	// safe is an option that stages nothing.
	safe
	// safeWithValue is an option that stages nothing, and takes the next argument as its value.
	safeWithValue
)

func classifyCommitArg(arg string) commitArgKind {
	switch {
	case strings.HasPrefix(arg, "--"):
		return classifyLongCommitOption(arg)
	case isOption(arg):
		return classifyShortCommitOptions(arg[1:])
	default:
		return mayStage
	}
}

func classifyLongCommitOption(option string) commitArgKind {
	name, _, hasValue := strings.Cut(option, "=")
	switch name {
	case "--message", "--file", "--author", "--date", "--cleanup", "--fixup", "--squash", "--trailer",
		"--reuse-message":
		if hasValue {
			return safe
		}
		return safeWithValue
	}
	switch option {
	case "--amend", "--quiet", "--verbose", "--signoff", "--edit", "--allow-empty", "--allow-empty-message",
		"--reset-author":
		return safe
	}
	if strings.HasPrefix(option, "--no-") {
		return safe
	}
	return mayStage
}

// classifyShortCommitOptions classifies a group of one-letter options, such as the "qm" of -qm.
func classifyShortCommitOptions(letters string) commitArgKind {
	const (
		safeFlags          = "qnvse"
		safeFlagsWithValue = "mFCc"
	)
	rest := strings.TrimLeft(letters, safeFlags)
	switch {
	case rest == "":
		return safe
	case !strings.ContainsAny(rest[:1], safeFlagsWithValue):
		return mayStage
	case len(rest) == 1:
		return safeWithValue
	default:
		return safe // The remaining letters are the value.
	}
}
