package hostenv

import (
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestLookupTellsAnEmptyValueFromAnUnsetVariable(t *testing.T) {
	env := New([]string{"EMPTY=", "MALFORMED"})
	_, set := env.Lookup("EMPTY")
	testrig.Equal(t, "EMPTY is set", set, true)
	_, set = env.Lookup("MALFORMED")
	testrig.Equal(t, "MALFORMED is set", set, false)
}

func TestTheFirstValueOfARepeatedNameCounts(t *testing.T) {
	testrig.Equal(t, "A", New([]string{"A=x=1", "A=2"}).Get("A"), "x=1")
}

func TestSelectKeepsTheOrder(t *testing.T) {
	env := New([]string{"LC_TIME=C", "TOKEN=secret", "LC_ALL=C"})
	selected := env.Select(func(name string) bool { return strings.HasPrefix(name, "LC_") })
	testrig.Equal(t, "selected", strings.Join(selected, " "), "LC_TIME=C LC_ALL=C")
}
