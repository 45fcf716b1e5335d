package template

import (
	"path/filepath"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"name":"web","description":"é","e2bTemplate":"x","setupCommands":["a && b"],` +
		`"allowHosts":["@npm"],"environment":{"A":"1"},"theirs":[1]}`))
	f.Add([]byte(`{"NAME":"web","description":"d","image":"node","capturedPaths":["/a"],"metadata":{"a":null}}`))
	f.Add([]byte(`{"name":"web","de\u017fcription":"d","image":"node"}`))
	f.Add([]byte(`{"name":"../x"}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		parsed, err := Parse("file", content)
		if err != nil {
			return
		}
		testrig.Equal(t, "the name is a file name", filepath.Base(parsed.Name), parsed.Name)
		parsed.Description = "changed"
		stored, err := marshalUnescaped(parsed)
		testrig.Must(t, err)
		again, err := Parse("file", stored)
		testrig.Must(t, err)
		testrig.Equal(t, "after a round trip", testrig.JSON(again), testrig.JSON(parsed))
		shared := parsed.shareable()
		testrig.Equal(t, "shared commands", len(shared.SetupCommands), 0)
		testrig.Equal(t, "shared hosts", len(shared.AllowHosts), 0)
		testrig.Equal(t, "shared unknown fields", len(shared.unknownFields), 0)
	})
}
