package agent

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// MaxPrompt is the greatest number of characters in a prompt.
const MaxPrompt = 100_000

// CheckPrompt refuses a prompt that is blank or too long.
func CheckPrompt(prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return hint.New("the prompt is empty", "describe the task for the agent")
	}
	if length := utf8.RuneCountInString(prompt); length > MaxPrompt {
		return hint.New(fmt.Sprintf("the prompt has %d characters, over the limit of %d", length, MaxPrompt),
			"move the long text to a file in the checkout, and refer to that file in the prompt")
	}
	return nil
}

// DecodePrompt decodes the content of a prompt file, and checks the prompt. name is what errors call the file.
func DecodePrompt(name string, content []byte) (string, error) {
	prompt, err := textfile.Decode(name, content)
	if err != nil {
		return "", err
	}
	return prompt, CheckPrompt(prompt)
}
