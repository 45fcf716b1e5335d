package agent

import (
	"fmt"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAPromptIsLimitedByCharactersAndMustNotBeBlank(t *testing.T) {
	t.Parallel()
	longest := strings.Repeat("日", MaxPrompt)
	Must(t, CheckPrompt(longest))
	Contains(t, fmt.Sprint(CheckPrompt(longest+"a")), "100001 characters")
	Contains(t, fmt.Sprint(CheckPrompt(" \n")), "the prompt is empty")
}
