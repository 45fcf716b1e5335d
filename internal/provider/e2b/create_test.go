package e2b

import (
	"fmt"
	"net/http"
	"testing"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/template"
	. "parallel-cc/internal/test/testrig"
)

func TestNewTemplatesUseTheProvidersDefault(t *testing.T) {
	t.Parallel()
	Equal(t, "the default template", template.DefaultE2B, defaultTemplate)
}

func TestTheFormerDefaultTemplatePointsToTheCurrentOne(t *testing.T) {
	t.Parallel()
	err := explainCreateError(&apiError{status: http.StatusNotFound}, "anthropic-claude-code")
	Contains(t, fmt.Sprint(err, hint.Of(err)), `no template "anthropic-claude-code"`, "template claude;", "e2bTemplate")
}
