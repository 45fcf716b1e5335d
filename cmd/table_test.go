package cmd

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestTable(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name string
		rows table
		want string
	}{
		{"no rows", nil, ""},
		{"widths in characters", table{{"é", "b"}, {"ccc", "d"}}, "é    b\nccc  d\n"},
		{"empty cells", table{{"a", "", "c"}, {"d", "", ""}}, "a    c\nd\n"},
		{"a short row", table{{"a", "b", "c"}, {"long"}, {}, {"d", "ee", "f"}}, "a     b   c\nlong\n\nd     ee  f\n"},
		{"control characters", table{{"a\tb\n", "\x1b\f"}, {"\xff", "c"}}, "a\\tb\\n  \\x1b\\f\n\ufffd       c\n"},
	} {
		Equal(t, test.name, test.rows.String(), test.want)
	}
}
