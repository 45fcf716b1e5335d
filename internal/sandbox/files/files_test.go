package files

import (
	"archive/tar"
	"bytes"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/pattern"
)

func TestSandboxPath(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"dist/":     "/workspace/dist",
		"":          "/workspace",
		"~":         "/home/sandbox",
		"~/.npmrc":  "/home/sandbox/.npmrc",
		"~other":    "/workspace/~other",
		"/tmp/../x": "/x",
	} {
		Equal(t, name, SandboxPath(name), want)
	}
}

func TestDestinationFollowsCp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		from  string
		isDir bool
		want  string
	}{
		{from: "a/src", isDir: true, want: "/tmp/target src"},
		{from: "a/src", want: "/tmp target"},
		{from: "a/src/.", want: "/tmp/target ."},
	} {
		dir, name := destination(c.from, "/tmp/target", c.isDir)
		Equal(t, c.from, dir+" "+name, c.want)
	}
}

func TestAnArchiveLosesItsSecretsAndGitDirectories(t *testing.T) {
	t.Parallel()
	var archive, filtered bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, name := range []string{"main.go", ".env", "shown/.env", "vars", ".git", ".git/config"} {
		Must(t, writer.WriteHeader(&tar.Header{Name: name}))
	}
	Must(t, writer.Close())
	up := upload{
		filter:   workspace.UploadFilter{Show: pattern.Compile("shown/.env")},
		checkout: t.TempDir(),
		envFiles: []string{"vars"},
	}
	Must(t, up.filterArchive(&archive, tar.NewWriter(&filtered)))
	Equal(t, "left out", strings.Join(up.leftOut, " "), ".env vars .git")
	Equal(t, "files copied", up.copied.Files, 2)
}
