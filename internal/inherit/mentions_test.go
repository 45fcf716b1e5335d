package inherit

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestFindMentions(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]map[int]direction{
		"diff /dev/fd/63 --from=/proc/self/fd/12":   {63: unspecified, 12: unspecified},
		"gpg --status-fd 3 --passphrase-fd=4":       {3: unspecified, 4: unspecified},
		"BASH_XTRACEFD=7 openssl -pass fd:5":        {7: unspecified, 5: unspecified},
		"cat <&3 2>&4":                              {3: reading, 4: writing},
		"read -r -u 5 line; read -ru6 line":         {5: reading, 6: reading},
		"cat <&3 3<&-":                              {3: reading},
		"exec 3>&1; echo >&3":                       {1: writing},
		"exec 4<file; cat /dev/fd/4":                {},
		"sleep 3; head -n 4; sort -u 5; flock 9":    {},
		"cat /proc/1/fd/3 /dev/fd/3x /dev/fd/ >&-":  {},
		"cat /dev/fd/99999999999999999999999999999": {},
	} {
		Equal(t, line, fmt.Sprint(findMentions([]string{line})), fmt.Sprint(want))
	}
}

func TestANumberAloneNeverNamesADescriptor(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	vocabulary := strings.Fields("3 4 -n -j4 --jobs=3 fd dev/3 > < && 2>file N=3 -u :3 /tmp/fd/3")
	for range 100 {
		var words []string
		for range 8 {
			words = append(words, vocabulary[random.IntN(len(vocabulary))])
		}
		Equal(t, fmt.Sprint(words), len(findMentions(words)), 0)
	}
}
