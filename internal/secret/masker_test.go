package secret

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestMask(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("0123456789", 5)
	m := NewMasker([]string{
		"abcdef", "abcdefgh", "ghijkl", `qu"oted`, "first line\nsecond line", "db://me:Passw0rd@host/x", long,
	})
	for text, want := range map[string]string{
		"x abcdef y":                    "x * y",
		"abcdefgh!":                     "*!",
		"abcdefghijkl!":                 "*!",
		"abcdefabcdef":                  "**",
		"abcde":                         "abcde",
		`{"v":"qu\"oted"}`:              `{"v":"*"}`,
		"first line\r\n> second line\n": "*\r\n> *\n",
		"wrong password Passw0rd":       "wrong password *",
		long[:30] + "...":               "*...",
	} {
		Equal(t, text, strings.ReplaceAll(m.Mask(text), stars, "*"), want)
	}
}

func TestStreamOutputDoesNotDependOnWriteSizes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 7))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "ab"[random.IntN(2)]
		}
		return string(letters)
	}
	for range 1000 {
		secrets := []string{word(3 + random.IntN(5)), word(3 + random.IntN(40))}
		text := word(random.IntN(20)) + secrets[1] + word(random.IntN(20)) + " " + secrets[0] + word(random.IntN(3))
		m := NewMasker(secrets)
		var out strings.Builder
		stream := m.Stream(&out)
		for rest := text; rest != ""; {
			n := min(len(rest), 1+random.IntN(6))
			_, err := stream.Write([]byte(rest[:n]))
			Must(t, err)
			rest = rest[n:]
		}
		Must(t, stream.Flush())
		Equal(t, text, out.String(), m.Mask(text))
		for _, secret := range secrets {
			Equal(t, text+" shows a secret", strings.Contains(out.String(), secret), false)
		}
	}
}

func TestStreamBuffersOnlyAPossibleSecret(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	m := NewMasker([]string{"abcdef"})
	_, err := m.Stream(&out).Write([]byte("abx abc"))
	Must(t, err)
	Equal(t, "written before the flush", out.String(), "abx ")
	Equal(t, "the boundary", m.Boundary("abx abc"), 4)
}

func TestMaskManySecretsWithACommonPrefix(t *testing.T) {
	t.Parallel()
	const count = 90_000
	var entries []string
	for i := range count {
		entries = append(entries, fmt.Sprintf("V%d_TOKEN=sk-%d", i, 1000+i))
	}
	masked := NewMasker(Texts(entries)).Mask(strings.Join(entries, "\n"))
	Equal(t, "masked values", strings.Count(masked+"\n", "="+stars+"\n"), count)
}
