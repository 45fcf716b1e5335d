package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// buildWithBuildKit builds an image that has the file /edition. It uses the engine's API, because the docker CLI needs
// a plugin for BuildKit.
func (f *fixture) buildWithBuildKit(name, edition string) {
	f.Helper()
	output := f.sh(`mkdir -p ../context; cd ../context; echo "$2" >edition
		printf 'FROM %s\nCOPY edition /\n' "$3" >Dockerfile
		tar -c . | curl -sS --noproxy '*' --unix-socket "${DOCKER_HOST#unix://}" -H 'Content-Type: application/x-tar' \
			--data-binary @- "http://engine/build?version=2&networkmode=none&t=$1"`, name, edition, Image)
	Contains(f, output, "moby.image.id")
}

// When BuildKit rebuilds a tag, the containerd image store deletes the old image, even if a container uses it.
func TestAfterTheImageIsRebuilt(t *testing.T) {
	f := newFixture(t)
	name := "rebuilt:" + strings.ToLower(filepath.Base(f.root))
	f.buildWithBuildKit(name, "first "+name)
	t.Cleanup(func() { f.docker("rmi", name) })
	container := f.docker("run", "--detach", "--network", "none", name, "sleep", "600")
	t.Cleanup(func() { f.docker("rm", "--force", container) })
	f.createKept("--image", name)
	oldImage := f.docker("inspect", "--format", "{{.Image}}", container)
	f.buildWithBuildKit(name, "second "+name)

	Equal(t, "in the container", f.runInSandbox("cat /edition", "--container", container), "first "+name)
	Equal(t, "in the kept sandbox", f.exec("cat /edition"), "first "+name)
	if engineKeptIt := f.command("docker", "image", "inspect", oldImage).Run() == nil; engineKeptIt {
		f.cli(0, "templates", "capture", "box", "saved")
		f.cli(0, "templates", "delete", "--force", "saved")
		return
	}
	Contains(t, f.cli(1, "templates", "capture", "box", "saved"), "the image "+name+" was rebuilt", "create a new sandbox")
}
