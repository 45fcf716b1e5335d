package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run/notfound"
	"parallel-cc/internal/template"
)

// missingToolError explains a command line that has exited with 127, if it names a well-known program that the sandbox
// does not have. Otherwise it returns nil, and the shell's own message has to do.
func (x explainer) missingToolError(ctx context.Context) error {
	const timeout = 2 * time.Second
	isSeparator := func(r rune) bool { return strings.ContainsRune(";&|()\n", r) }
	var candidates []string
	for _, part := range strings.FieldsFunc(x.command.script.line, isSeparator) {
		words := strings.Fields(part)
		if len(words) > 0 && notfound.ImageWith(words[0], x.command.settings.Sandbox.Image) != "" {
			candidates = append(candidates, words[0])
		}
	}
	if len(candidates) == 0 || !x.canChooseImage() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	const printMissing = `for name; do command -v "$name" >/dev/null || { echo "$name"; break; }; done`
	var output tailBuffer
	_, err := x.box.Guest().Execute(ctx, client.Command{
		Args:       slices.Concat([]string{"sh", "-c", printMissing, "sh"}, candidates),
		Env:        x.command.env.named,
		DefaultEnv: x.box.Applied().DefaultEnv,
		PathPrefix: strings.Join(append(slices.Clone(x.command.script.path), template.BinDir), ":"),
		Stdout:     &output,
	})
	missing := strings.TrimSpace(string(output.tail))
	if err != nil || !slices.Contains(candidates, missing) {
		return nil
	}
	return hint.New(missing+": command not found in the sandbox", x.imageHint(missing))
}
