package outside

import (
	"os"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestDependencies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ manifest, content, want string }{
		{"package.json", "\ufeff{\"dependencies\": {\"a\": \"file:../lib\", \"b\": \"link:../my lib\"}}", "../lib ../my lib"},
		{"package.json", `{"dependencies": {"a": "../lib", "b": "file:../a.tgz", "c": "file:sub"}}`, "../lib ../a.tgz"},
		{"package.json", `{"dependencies": {"a": "file:../private", "b": "file:../absent"}}`, ""},
		{"go.mod", "replace example.com/a => ../lib\r\nreplace (\r\n\tb v1.0.0 => \"../my lib\"\r\n)\r\n", "../lib ../my lib"},
		{"go.mod", "// replace a => ../lib\nreplace b => example.com/c v1.0.0\n", ""},
		{"go.mod", "replace a => ../chain\n", "../chain ../lib"},
		{"go.work", "go 1.24\nuse (\n\t.\n\t../lib\n)\nuse \"../my lib\"\n", "../lib ../my lib"},
		{"Cargo.toml", "[dependencies]\na = { path = \"../lib\" }\n# b = { path = \"../my lib\" }\n", "../lib"},
		{"pyproject.toml", "[tool.uv.sources]\na = { path = '../lib', editable = true }\n", "../lib"},
		{"requirements.txt", "flask\n-e ../lib[test]\n", "../lib"},
	} {
		root := TempDir(t)
		for _, dir := range []string{"lib", "my lib", "app/sub"} {
			for _, marker := range []string{"package.json", "go.mod", "Cargo.toml", "pyproject.toml"} {
				Write(t, root+"/"+dir+"/"+marker, "")
			}
		}
		Write(t, root+"/a.tgz", "")
		Write(t, root+"/private/id_rsa", "")
		Write(t, root+"/chain/go.mod", "replace b => ../lib\nreplace app => ../app\n")
		Write(t, root+"/app/"+c.manifest, c.content)
		var written []string
		for _, dependency := range Dependencies(root+"/app", root+"/app/sub") {
			written = append(written, dependency.Written)
		}
		Equal(t, c.content, strings.Join(written, " "), c.want)
	}
}

func TestOnlyAPythonInstallationIsSuggested(t *testing.T) {
	t.Parallel()
	root := TempDir(t)
	Write(t, root+"/python/lib/python3.13/os.py", "")
	for dir, want := range map[string]string{"python": root + "/python", "private": ""} {
		checkout := root + "/uses-" + dir
		interpreter := root + "/" + dir + "/bin/python3"
		Write(t, interpreter, "")
		Write(t, checkout+"/env/pyvenv.cfg", "")
		Write(t, checkout+"/env/bin/pytest", "")
		Must(t, os.Symlink("python3", checkout+"/env/bin/python"))
		Must(t, os.Symlink(interpreter, checkout+"/env/bin/python3"))
		venv, _ := FindVirtualenv(checkout, checkout, []string{"env/bin/pytest"})
		Equal(t, "the interpreter", venv.Interpreter, interpreter)
		Equal(t, "the installation", venv.Installation(), want)
	}
}
