package template

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "parallel-cc/internal/test/testrig"
)

func TestVersion1OpensWholeHoweverItIsSaved(t *testing.T) {
	clean := Read(t, Root(t)+"/testdata/formats/template-v1.json")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	Must(t, err)
	for _, saved := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), wide, strings.Replace(clean, "setupCommands", "SetupCommands", 1)} {
		parsed, err := Parse("file", []byte(saved))
		Must(t, err)
		written, err := parsed.Encode()
		Must(t, err)
		Equal(t, "written again", string(written), clean)
		Equal(t, "its seeds", fmt.Sprint(parsed.Seeds()), "[{/opt/parallel-cc/template/0/sandbox /home/sandbox/ false} {/opt/parallel-cc/template/1/node_modules /workspace/node_modules true} {/opt/parallel-cc/template/2/data /data false}]")
		Equal(t, "what travels", JSON(parsed.portable().Environment)+fmt.Sprint(parsed.portable().SetupCommands, parsed.portable().AllowHosts), `{"CI":"1"}[] []`)
	}
}

func TestBadTemplatesNameTheirFault(t *testing.T) {
	for members, want := range map[string]string{
		`"name":"ab"`: "not a name", `"name":"Default"`: "not a name", `"description":" "`: "no description", `"e2bTemplate":""`: "neither",
		`"setupCommands":"make"`: "setupCommands has a JSON string", `"setupCommands":["` + strings.Repeat("é", 1001) + `"]`: "limit of 1000",
		`"environment":{"PORT":80}`: "has a JSON number", `"environment":{"A=B":"x"}`: "variable's name", `"allowHosts":["@none"]`: "not a preset",
		`"capturedPaths":["/a/../b"]`: "not absolute", `"formatVersion":2`: "newer", `"image":"a b"`: "name of an image", `oops`: "not a template",
	} {
		_, err := Parse("file", []byte(`{"name":"good","description":"d","e2bTemplate":"e",`+members+`}`))
		Contains(t, fmt.Sprint(err), want)
	}
	for _, builtIn := range builtIn() {
		Must(t, builtIn.Check())
	}
}

func TestANameThatIsAcceptedStaysInTheStore(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(3, 4)), []string{"a", "Z", "0", ".", "..", "/", `\`, "-", ":", " ", "\n", "é"}
	accepted := 0
	for range 3000 {
		name := ""
		for range 1 + random.IntN(5) {
			name += parts[random.IntN(len(parts))]
		}
		if CheckName(name) == nil {
			accepted++
			Equal(t, name, filepath.Dir(Store{Dir: "store"}.file(name))+fmt.Sprint(strings.Count(NewImageName(name), ":")), "store1")
		}
	}
	Equal(t, "some were accepted", accepted > 10, true)
}

func TestDeleteRemovesOnlyAnImageThatIsOursAndUnshared(t *testing.T) {
	store, captured := Store{Dir: t.TempDir()}, NewImageName("one")
	var removed []string
	for name, image := range map[string]string{"one": captured, "twin": captured, "based": "node:lts"} {
		_, err := store.Add(t.Context(), Template{Name: name, Description: "d", Image: image})
		Must(t, err)
	}
	for _, name := range []string{"based", "one", "twin"} {
		Must(t, store.Delete(name, func(image string) error { removed = append(removed, name+" "+image); return nil }))
	}
	Equal(t, "removed", fmt.Sprint(removed), "[twin "+captured+"]")
}

func TestLogins(t *testing.T) {
	const object = `{"username":"dev","password":"p:w?>"}`
	for _, login := range []string{"dev:p:w?>", object, base64.StdEncoding.EncodeToString([]byte("dev:p:w?>\n")), base64.URLEncoding.EncodeToString([]byte(object))} {
		remote, err := Registry{"registry.test", "team", login}.Remote("web")
		Must(t, err)
		Equal(t, login, fmt.Sprint(remote), "{registry.test/team:web dev p:w?>}")
	}
	_, err := Registry{"registry.test", "team", "just-a-secret!"}.Remote("web")
	Equal(t, "the refusal", fmt.Sprint(err), LoginVariable+" is not a login")
}
