package cmd

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// table holds rows of text, to be printed in aligned columns. Rows may differ in length. A cell may hold untrusted
// text, because each is escaped.
type table [][]string

// add appends a row.
func (t *table) add(cells ...string) { *t = append(*t, cells) }

// addIfSet appends a row of a name and a value, unless the value is empty.
func (t *table) addIfSet(name, value string) {
	if value != "" {
		t.add(name, value)
	}
}

// String returns the table with two spaces between the columns, and a newline after each row.
func (t table) String() string {
	columns := 0
	for _, row := range t {
		columns = max(columns, len(row))
	}
	var padded strings.Builder
	writer := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for _, cell := range row {
			fmt.Fprint(writer, oneLine(cell), "\t")
		}
		// Without empty cells at the end of a short row, tabwriter would align the rows above and below it separately.
		fmt.Fprintln(writer, strings.Repeat("\t", columns-len(row)))
	}
	_ = writer.Flush() // A strings.Builder never fails.

	var trimmed strings.Builder
	for line := range strings.Lines(padded.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

func (t table) print(out io.Writer) error {
	_, err := io.WriteString(out, t.String())
	return err
}
