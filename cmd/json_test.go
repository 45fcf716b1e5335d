package cmd

import (
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	. "parallel-cc/internal/test/testrig"
)

func TestJSONEscapesControlCharactersButNotHTML(t *testing.T) {
	t.Parallel()
	Equal(t, "document", jsonLine(t, "<a>\x1b\x7f\u009bé"), `"<a>\u001b\u007f\u009bé"`)
}

func TestOnlyASuccessIsIndented(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	Must(t, printJSONResult(&out, outcomeOf(nil), true))
	Must(t, printJSONResult(&out, outcomeOf(hint.New("e", "h")), false))
	Equal(t, "documents", out.String(), `{
  "success": true
}
{"success":false,"error":"e","hint":"h"}
`)
}

func TestATemplateErrorIsRepeatedAsTheMessage(t *testing.T) {
	t.Parallel()
	Equal(t, "document", jsonLine(t, outcomeOf(templateError{err: hint.New("e", "h")})),
		`{"success":false,"error":"e","hint":"h","message":"e"}`)
}

func TestEmptyListsAreNotNull(t *testing.T) {
	t.Parallel()
	Equal(t, "list", jsonLine(t, newListDocument(nil, time.Now())), `{"sessions":[],"total":0}`)
	Equal(t, "prune", jsonLine(t, newPruneDocument(nil, nil, 0)),
		`{"success":true,"removed":[],"waiting":[],"caches":[]}`)
	Equal(t, "budget", jsonLine(t, newBudgetDocument(budget.Monthly, budget.Report{Spent: 2}, 5)),
		`{"currentPeriod":{"period":"monthly","start":"0001-01-01","limit":5,"spent":2,"remaining":3},`+
			`"sessions":[],"totalSpent":2,"remainingBudget":3}`)
}
