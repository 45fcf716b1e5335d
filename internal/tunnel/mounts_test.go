package tunnel

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAMountTableHasThePathsThatTheKernelEscaped(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "/", " ", "\t", "\n", `\`, "040", "134", "é", "\xff", "\r"}
	for range 1000 {
		point := "/"
		escaped := "/"
		for range random.IntN(8) {
			part := parts[random.IntN(len(parts))]
			point += part
			if strings.ContainsAny(part, " \t\n\\") {
				part = fmt.Sprintf(`\%03o`, part[0])
			}
			escaped += part
		}
		table := ParseMountTable("\n36 35 98:0 /source " + escaped + " rw,noatime master:1 - ext3 /dev/root rw\n")
		if !table.Has(point) || table.Has(point+"x") || table.Has("/source") {
			t.Fatalf("%q is read as %v, want only %q", escaped, table.points, point)
		}
	}
}
