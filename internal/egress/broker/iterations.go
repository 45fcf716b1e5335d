package broker

import (
	"cmp"
	"slices"

	"parallel-cc/internal/egress/budget"
)

// maxModelName bounds a name that goes into warnings and the ledger.
const maxModelName = 200

func modelName(text string) string { return text[:min(len(text), maxModelName)] }

// isAttempt reports whether an iteration is a model's work on the reply itself. The others
// are compactions, advisors, and kinds that are newer than this program.
func (u usage) isAttempt() bool {
	return u.Type == "message" || u.Type == "fallback_message" || u.Type == ""
}

// splitIterations returns the usage of the model that answered, and that of all other work.
//
// The reply's own figures, total, cover only the attempt that answered. They never cover a model that
// declined, a compaction or an advisor. A model that declined before any output is not billed in every
// case. No field says in which, so it is always charged.
func splitIterations(total budget.Usage, iterations []usage, askedFast bool) (answer budget.Usage, others []budget.Usage) {
	answer = total
	last := lastAttempt(iterations)
	for i, step := range iterations {
		if i == last && isOnlyAttempt(iterations, last) {
			continue
		}
		base := budget.Usage{Model: modelOf(iterations, i, total.Model), USOnly: total.USOnly}
		if base.Model == total.Model {
			base.Fast = total.Fast
		} else if step.Type != "advisor_message" {
			base.Fast = askedFast
		}
		if i != last {
			others = append(others, step.over(base))
			continue
		}
		base.Fast, base.WebSearches = total.Fast, total.WebSearches
		answer = step.over(base)
	}
	return answer, others
}

// lastAttempt returns -1 if there is none.
func lastAttempt(iterations []usage) int {
	for i, step := range slices.Backward(iterations) {
		if step.isAttempt() {
			return i
		}
	}
	return -1
}

// isOnlyAttempt reports whether the requested model answered in one step, which the reply's own figures describe.
func isOnlyAttempt(iterations []usage, last int) bool {
	return iterations[last].Type != "fallback_message" && !slices.ContainsFunc(iterations[:last], usage.isAttempt)
}

// modelOf takes an iteration that names no model, as a compaction does, for work of the next attempt's.
func modelOf(iterations []usage, i int, answering string) string {
	if iterations[i].Model != "" {
		return modelName(iterations[i].Model)
	}
	next := slices.IndexFunc(iterations[i:], usage.isAttempt)
	if next < 0 {
		return answering
	}
	return cmp.Or(modelName(iterations[i+next].Model), answering)
}

// handover is the content block by which a stream says that a fallback model takes over.
type handover struct {
	Type string `json:"type"`
	From struct {
		Model string `json:"model"`
	} `json:"from"`
	To struct {
		Model string `json:"model"`
	} `json:"to"`
}

// handOver assumes that both models read the same input. That matters only if the
// stream is cut before its iterations arrive.
func (m *meter) handOver(block handover) {
	declined := m.own
	declined.Model = cmp.Or(modelName(block.From.Model), m.own.Model)
	declined.Output += estimate(m.written)
	m.extra = append(m.extra, declined)
	m.own.Model = cmp.Or(modelName(block.To.Model), m.own.Model)
	m.own.Output, m.written = 0, 0
}
