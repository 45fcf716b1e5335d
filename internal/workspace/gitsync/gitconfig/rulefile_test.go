//go:build unix

package gitconfig

import (
	"os"
	"path/filepath"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestTheLastSettingNamesTheIgnoreFile(t *testing.T) {
	t.Parallel()
	top := testrig.TempDir(t)
	testrig.Write(t, top+"/global", "global")
	testrig.Write(t, top+"/my-rules", "*.log\n# see https://example.test\n")
	global := Setting{Key: "core.excludesfile", Value: top + "/global", Scope: "global"}
	for value, want := range map[string]string{
		"my-rules":            "*.log\n# see https://example.test\n",
		":(optional)my-rules": "*.log\n# see https://example.test\n",
		"missing":             "",
		"":                    "",
		os.DevNull:            "",
	} {
		content, err := IgnoreFile().Read(Config{global, {Key: global.Key, Value: value, Scope: "local"}}, top)
		testrig.Must(t, err)
		testrig.Equal(t, value, content, want)
	}
}

func TestARepositoryCannotChooseASecretAsTheIgnoreFile(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		".ssh/id_ed25519": "x",
		".netrc":          "machine a login b password c",
		"my-token":        "abc",
		".profile":        "export API=abc",
		"settings.yml":    "user: abc",
		"settings.ini":    "user = abc",
		"notes":           "abcdefghij0123456789",
	} {
		top := testrig.TempDir(t)
		file := filepath.Join(testrig.TempDir(t), name)
		testrig.Write(t, file, content)
		testrig.Must(t, os.Symlink(file, top+"/.ignore"))
		for _, setting := range []Setting{{Value: file, Scope: "local"}, {Value: ".ignore", Scope: "global"}} {
			setting.Key = "core.excludesfile"
			read, err := IgnoreFile().Read(Config{setting}, top)
			testrig.Equal(t, name+" by a "+setting.Scope+" setting", read, "")
			testrig.Equal(t, name+" is reported", err != nil, true)
		}
	}
}
