//go:build linux && (amd64 || arm64)

package rootfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

const registryLogin = "dev:dummy-password"

// startRealRegistry starts Debian's docker-registry, which accepts only registryLogin, and returns its address.
func startRealRegistry(t *testing.T) string {
	_, err := exec.LookPath("docker-registry")
	testrig.Require(t, err == nil, "docker-registry")
	dir := testrig.TempDir(t)
	testrig.Write(t, dir+"/htpasswd", "dev:$2b$04$OuclbidLx51R24pJXcLwp..BcXcYaw4Z4Od3JgC15Af0b2ib7B4l2\n")
	testrig.Write(t, dir+"/registry.yml", fmt.Sprintf(
		"version: 0.1\nhttp: {addr: '127.0.0.1:0'}\nstorage: {filesystem: {rootdirectory: %s/registry}}\n"+
			"auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}\n", dir))
	var log testrig.Buffer
	server := exec.CommandContext(t.Context(), "docker-registry", "serve", dir+"/registry.yml")
	server.Stderr = &log
	testrig.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	listening := regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)
	testrig.Eventually(t, "the registry listens", func() bool { return listening.MatchString(log.String()) })
	return listening.FindStringSubmatch(log.String())[1]
}

// upload sends content to a registry, and returns the location that the registry answers with.
func upload(t *testing.T, method, url, contentType string, content []byte) string {
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(content))
	testrig.Must(t, err)
	user, password, _ := strings.Cut(registryLogin, ":")
	request.SetBasicAuth(user, password)
	request.Header.Set("Content-Type", contentType)
	request.Close = true
	response, err := new(http.Transport).RoundTrip(request)
	testrig.Must(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s: %s", method, url, response.Status, body)
	}
	return response.Header.Get("Location")
}

func TestARealRegistry(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	address := startRealRegistry(t)
	api := "http://" + address + "/v2/team/app/"
	push := func(tag string, image testImage, compress func([]byte) []byte) []byte {
		manifest := image.manifest(compress, func(blob []byte) {
			location := upload(t, http.MethodPost, api+"blobs/uploads/", "", nil)
			upload(t, http.MethodPut, location+"&digest="+digest.FromBytes(blob).String(), "application/octet-stream", blob)
		})
		upload(t, http.MethodPut, api+"manifests/"+tag, ociPrefix+"manifest.v1+json", manifest)
		return manifest
	}
	foreign := imageSaying("foreign")
	foreign.arch = "s390x"
	index := indexOf(indexEntry(push("foreign", foreign, gzipped), "linux/s390x"),
		indexEntry(push("zstd", imageSaying("zstd"), zstded), hostPlatform))
	upload(t, http.MethodPut, api+"manifests/index", ociPrefix+"index.v1+json", index)
	push("gzip", imageSaying("gzip"), gzipped)

	name := address + "/team/app:"
	home := testrig.TempDir(t)
	f.Env = hostenv.New([]string{"HOME=" + home})
	for _, config := range []string{"", loginJSON(address, "dev:wrong")} {
		testrig.Write(t, home+"/.docker/config.json", config)
		_, err := f.try(name+"gzip", provider.PullMissing)
		f.assertFails(err, "docker login '"+address+"'")
		testrig.Equal(t, "is ErrNotAllowed", errors.Is(err, provider.ErrNotAllowed), true)
	}
	testrig.Write(t, home+"/.docker/config.json", loginJSON(address, registryLogin))
	testrig.Equal(t, "gzip", f.says(name+"gzip", provider.PullMissing), "gzip")
	testrig.Equal(t, "an index", f.says(name+"index", provider.PullMissing), "zstd")
	testrig.Equal(t, "a digest", f.says(name+"gzip@"+digest.FromBytes(index).String(), provider.PullMissing), "zstd")
	_, err := f.try(name+"foreign", provider.PullMissing)
	f.assertFails(err, "it is built for linux/s390x, and this host is "+hostPlatform)
	_, err = f.try(name+"absent", provider.PullMissing)
	f.assertFails(err, "manifest unknown", "check the image's name and tag")
	testrig.Equal(t, "is ErrNoImage", errors.Is(err, provider.ErrNoImage), true)
}

// cliEngine reaches a real engine through the docker CLI.
type cliEngine struct {
	t    *testing.T
	host string
}

func (e cliEngine) ImageID(_ context.Context, name string) (string, bool, error) {
	return strings.TrimSpace(testrig.Docker(e.t, e.host, "image", "inspect", "--format", "{{.Id}}", name)), true, nil
}

func (e cliEngine) Save(ctx context.Context, id string) (io.ReadCloser, error) {
	archive, err := exec.CommandContext(ctx, "docker", "--host", e.host, "save", id).Output()
	return io.NopCloser(bytes.NewReader(archive)), err
}

func TestARealPodman(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host := testrig.StartPodman(t).Host
	f.Engine = cliEngine{t: t, host: host}
	want := testrig.Docker(t, host, "run", "--rm", "--network=none", "--pull=never", testrig.Image, "cat", "/etc/group")
	got := testrig.Read(t, f.get(testrig.Image, provider.PullNever).Root+"/etc/group")
	testrig.Contains(t, got, "root:")
	testrig.Equal(t, "the image's groups", strings.TrimSpace(got), strings.TrimSpace(want))
}

// The engine builds the image, so that its layers have the whiteouts that this engine writes.
func TestARealEngine(t *testing.T) {
	t.Parallel()
	host := testrig.EngineHost(t)
	f := newFixture(t)
	f.Engine = cliEngine{t: t, host: host}
	name := testrig.Image
	for i, script := range []string{
		"mkdir -p /t/a/sub /t/b; echo -n 1 >/t/a/sub/x; echo -n 2 >/t/b/y; echo -n 3 >/t/z; ln /t/z /t/h; chmod 4755 /t/z",
		"rm -r /t/a /t/b/y; mkdir /t/a; echo -n 4 >/t/a/n; ln -s /t/z /t/l",
	} {
		next := fmt.Sprintf("rootfs-test-%s-%d", digest.FromString(f.Dir).Encoded()[:12], i)
		testrig.Docker(t, host, "run", "--name", next, "--network=none", "--pull=never", "--user=0", name, "sh", "-ec", script)
		testrig.Docker(t, host, "commit", next, next)
		t.Cleanup(func() {
			testrig.Docker(t, host, "rm", next)
			testrig.Docker(t, host, "rmi", "--no-prune", next)
		})
		name = next
	}
	image := f.get(name, provider.PullNever)
	testrig.Equal(t, "the tree", describe(t, image.Root+"/t"), "a/ a/n=4 b/ h=3 l->/t/z z=3")
	walk(t, image.Root, func(name string, info fs.FileInfo) {
		testrig.Equal(t, "setuid of "+name, info.Mode()&fs.ModeSetuid, 0)
	})
	f.assertSource(name, provider.PullNever, SourceStore)
}
