package broker

import (
	"cmp"
	"slices"
)

// splitIterations divides a response's usage between the model that answered and all other work.
//
// The top-level counts of a response cover only the attempt that answered. They never cover a model that
// declined, a compaction or an advisor. The API does not always bill a model that declined before any
// output, but no field says when, so such a model is always charged.
func (u *responseUsage) splitIterations(iterations []usageReport) {
	topLevel := u.answer
	last := lastAttempt(iterations)
	u.others = nil
	for i, iteration := range iterations {
		usage := modelUsage{model: iterationModel(iterations, i, topLevel.model), usOnly: topLevel.usOnly}
		if i == last {
			if !isOnlyAttempt(iterations, last) {
				usage.fast = topLevel.fast
				usage.webSearches = topLevel.webSearches
				u.answer = usage.updated(iteration)
			}
			continue
		}
		// The response reports the speed of the answering model only. Any other model
		// is assumed to run at the requested speed, except an advisor.
		if usage.model == topLevel.model {
			usage.fast = topLevel.fast
		} else if iteration.Type != "advisor_message" {
			usage.fast = u.requestedFast
		}
		u.others = append(u.others, usage.updated(iteration))
	}
}

// isAttempt reports whether an iteration is a model's work on the answer itself.
// The other iterations are compactions, advisors, and kinds that are newer than this program.
func isAttempt(iteration usageReport) bool {
	return iteration.Type == "message" || iteration.Type == "fallback_message" || iteration.Type == ""
}

// lastAttempt returns the index of the attempt that answered, or -1 if no iteration is an attempt.
func lastAttempt(iterations []usageReport) int {
	for i, iteration := range slices.Backward(iterations) {
		if isAttempt(iteration) {
			return i
		}
	}
	return -1
}

// isOnlyAttempt reports whether the requested model answered in one attempt, which the top-level counts describe.
func isOnlyAttempt(iterations []usageReport, last int) bool {
	return iterations[last].Type != "fallback_message" && !slices.ContainsFunc(iterations[:last], isAttempt)
}

// iterationModel returns the model of an iteration. An iteration that names no model, such as
// a compaction, is attributed to the model of the next attempt, or else to the model that answered.
func iterationModel(iterations []usageReport, i int, answeringModel string) string {
	if iterations[i].Model != "" {
		return truncateName(iterations[i].Model)
	}
	next := slices.IndexFunc(iterations[i:], isAttempt)
	if next < 0 {
		return answeringModel
	}
	return cmp.Or(truncateName(iterations[i+next].Model), answeringModel)
}
