package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"parallel-cc/internal/terminal"
)

// printJSON writes one document. Scripts written for the TypeScript
// parallel-cc expect a success to be indented, and a failure on one line.
func printJSON[T any](out io.Writer, document T, indent bool) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if indent {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// JSON allows the second range of control characters as they are, and a terminal obeys them.
	var escapes []string
	for r := '\u007f'; r <= '\u009f'; r++ {
		escapes = append(escapes, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	_, err := strings.NewReplacer(escapes...).WriteString(out, text.String())
	return err
}

// printTable aligns rows in columns. Their text may come from anywhere.
func printTable(out io.Writer, rows [][]string) error {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = oneLine(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	var table strings.Builder
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, cell := range row {
			line = fmt.Appendf(line, "%-*s  ", widths[i], cell)
		}
		table.Write(append(bytes.TrimRight(line, " "), '\n'))
	}
	_, err := io.WriteString(out, table.String())
	return err
}

func oneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(terminal.Escape(text), "\n", `\n`), "\t", `\t`)
}

func yesNo(is bool) string {
	if is {
		return "yes"
	}
	return "no"
}
