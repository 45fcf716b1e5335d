package cmd

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/fatih/color"

	"parallel-cc/internal/doctor"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

type doctorDocument struct {
	outcome
	Provider string           `json:"provider,omitempty"`
	Checks   []doctor.Finding `json:"checks"`
}

func printDiagnosis(stdout *os.File, flags outputFlags, diagnosis doctor.Diagnosis) error {
	if !flags.json {
		_, err := io.WriteString(stdout, renderDiagnosis(diagnosis, terminal.PaletteFor(stdout), flags.quiet))
		return err
	}
	problem, failed := diagnosis.Problem()
	document := doctorDocument{
		outcome:  outcome{Success: !failed, Error: problem.Detail, Hint: problem.Remedy},
		Provider: diagnosis.Provider,
		Checks:   diagnosis.Findings,
	}
	return printJSONResult(stdout, document, !failed)
}

// renderDiagnosis lists the findings under the names of their sections, followed by the conclusion.
func renderDiagnosis(diagnosis doctor.Diagnosis, palette terminal.Palette, onlyFailures bool) string {
	nameWidth := 0
	for _, finding := range diagnosis.Findings {
		nameWidth = max(nameWidth, len(finding.Name))
	}
	var text strings.Builder
	section := ""
	for _, finding := range diagnosis.Findings {
		if onlyFailures && finding.Status != provider.Fail {
			continue
		}
		if finding.Section != section {
			section = finding.Section
			fmt.Fprintln(&text, palette.Paint(section, color.Bold))
		}
		text.WriteString(renderFinding(finding, palette, nameWidth))
	}
	_, failed := diagnosis.Problem()
	switch {
	case failed:
		conclusion := "Some checks failed. Fix them before you run a sandbox."
		fmt.Fprintf(&text, "\n%s\n", palette.Paint(conclusion, color.FgRed))
	case !onlyFailures:
		conclusion := "Sandboxes can run with the " + diagnosis.Provider + " provider."
		fmt.Fprintf(&text, "\n%s\n", palette.Paint(conclusion, color.FgGreen))
	}
	return text.String()
}

// renderFinding pads its columns itself, because a table would escape the colours.
func renderFinding(finding doctor.Finding, palette terminal.Palette, nameWidth int) string {
	colours := map[provider.Status]color.Attribute{
		provider.OK:   color.FgGreen,
		provider.Info: color.Faint,
		provider.Warn: color.FgYellow,
		provider.Fail: color.FgRed,
	}
	status := palette.Paint(fmt.Sprintf("%-4s", finding.Status), colours[finding.Status])
	text := fmt.Sprintf("  %s  %-*s  %s\n", status, nameWidth, finding.Name, oneLine(finding.Detail))
	if finding.Remedy == "" {
		return text
	}
	detailIndent := strings.Repeat(" ", len("  fail  ")+nameWidth+len("  "))
	return text + detailIndent + palette.Paint("fix:", color.FgCyan) + " " + oneLine(finding.Remedy) + "\n"
}
