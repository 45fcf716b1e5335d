package config

import (
	"strings"
	"time"
)

// TrustRule reports whether a value in a project's file widens the sandbox, or loosens a limit
// that would apply without the file. Such a value counts only once the user has trusted the file.
type TrustRule func(Override) bool

// Override is a value in a project's file, with the value that would apply without that file.
// Both are valid, and may have spaces around them.
type Override struct {
	// Project is the project's value, or one item of a list.
	Project string
	// Baseline is the value in the user's file, or else the default. It is empty if there is neither.
	Baseline string
	// UserChose is true if Baseline comes from the user's file.
	UserChose bool
	// Prompt is true if the command runs a prompt.
	Prompt bool
}

// Always is the TrustRule of a setting for which every value needs trust.
func Always(Override) bool { return true }

// Unless returns a TrustRule under which every value but harmless needs trust.
func Unless(harmless string) TrustRule {
	return func(o Override) bool { return !strings.EqualFold(o.Project, harmless) }
}

// quantity is the type of a limit. A value of zero means no limit.
type quantity interface {
	int64 | float64 | time.Duration
}

// IfRaised returns a TrustRule under which a limit needs trust if it is higher than the baseline.
// A limit of zero, or the word "unlimited", is higher than any other.
func IfRaised[T quantity](parse func(text string) (T, error)) TrustRule {
	return func(o Override) bool { return exceeds(limitOf(parse, o.Project), limitOf(parse, o.Baseline)) }
}

// limitOf returns the limit that a valid value sets, or zero if it sets none.
func limitOf[T quantity](parse func(text string) (T, error), text string) T {
	text = strings.TrimSpace(text)
	if text == "" || isUnlimited(text) {
		return 0
	}
	limit, _ := parse(text) // The value was validated when its file was read.
	return limit
}

func exceeds[T quantity](limit, baseline T) bool {
	return baseline != 0 && (limit == 0 || limit > baseline)
}

// raisesTimeout compares with PromptTimeout for a prompt, which has that timeout even if the user has set none.
func raisesTimeout(o Override) bool {
	baseline := limitOf(parseMinutes, o.Baseline)
	if o.Prompt && !o.UserChose {
		baseline = PromptTimeout
	}
	return exceeds(limitOf(parseMinutes, o.Project), baseline)
}

func hidesWarnings(o Override) bool {
	return strings.EqualFold(strings.TrimSpace(o.Project), string(LogError))
}

// passesHostVariable is true for a name with no value, which would copy the host's value into the sandbox.
func passesHostVariable(o Override) bool { return !strings.Contains(o.Project, "=") }

// negatesPattern is true for a pattern that exposes files which an earlier pattern left out.
func negatesPattern(o Override) bool { return strings.HasPrefix(o.Project, "!") }

// mayOverrideAgentArgs is true whenever the user has set arguments, because a later
// argument, such as --max-turns, replaces an earlier one.
func mayOverrideAgentArgs(o Override) bool { return o.UserChose }

// hasLabelDomain is true for a label whose key has a domain prefix.
// Controllers in a cluster use such labels to inject sidecars and credentials into a pod.
func hasLabelDomain(o Override) bool {
	key, _, _ := strings.Cut(o.Project, "=")
	return strings.Contains(key, "/")
}
