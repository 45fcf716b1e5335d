package testrig

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"runtime"
	"testing"
)

// ImageRegistry is the HOST:PORT of a real image registry on loopback, which needs no login.
type ImageRegistry string

// StartImageRegistry starts Debian's docker-registry, which ends with the test.
func StartImageRegistry(t testing.TB) ImageRegistry {
	t.Helper()
	_, err := exec.LookPath("docker-registry")
	Require(t, err == nil, "docker-registry")
	dir := TempDir(t)
	Write(t, dir+"/registry.yml",
		"version: 0.1\nhttp: {addr: '127.0.0.1:0'}\nstorage: {filesystem: {rootdirectory: "+dir+"/data}}\n")
	var log Buffer
	server := exec.CommandContext(t.Context(), "docker-registry", "serve", dir+"/registry.yml")
	server.Stderr = &log
	Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	listening := regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)
	Eventually(t, "the registry to listen", func() bool { return listening.MatchString(log.String()) })
	return ImageRegistry(listening.FindStringSubmatch(log.String())[1])
}

// imageScript starts the script of Push. add copies one of the host's programs, with its libraries.
const imageScript = `umask 022
add() {
	for file in "$1" $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do install -D -m 755 "$file" ".$file"; done
}
add_busybox() {
	add "$(command -v busybox)"
	mkdir -p bin
	for applet in $(busybox --list); do [ -e "bin/$applet" ] || ln -s "$(command -v busybox)" "bin/$applet"; done
}
`

// Push makes an image of one layer, and returns its full name. The shell script fills the working directory with the
// image's files. It can call `add PROGRAM`, with an absolute path, and `add_busybox`.
func (r ImageRegistry) Push(t testing.TB, name, script string, env ...string) string {
	t.Helper()
	build := exec.Command("sh", "-ec", imageScript+script+"\ntar --owner=0 --group=0 -c .")
	build.Dir = TempDir(t)
	var stderr Buffer
	build.Stderr = &stderr
	layer, err := build.Output()
	if err != nil {
		t.Fatalf("build the image %s: %v: %s", name, err, stderr.String())
	}
	config := fmt.Sprintf(`{"os":"linux","architecture":%q,"config":{"Env":%s},`+
		`"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, JSON(env), blobDigest(layer))

	const oci = "application/vnd.oci.image."
	api := "http://" + string(r) + "/v2/" + name
	pushBlob := func(mediaType string, blob []byte) string {
		location := sendToRegistry(t, http.MethodPost, api+"/blobs/uploads/", "", nil)
		sendToRegistry(t, http.MethodPut, location+"&digest="+blobDigest(blob), "application/octet-stream", blob)
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, oci+mediaType, blobDigest(blob), len(blob))
	}
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`,
		oci+"manifest.v1+json", pushBlob("config.v1+json", []byte(config)), pushBlob("layer.v1.tar", layer))
	sendToRegistry(t, http.MethodPut, api+"/manifests/latest", oci+"manifest.v1+json", []byte(manifest))
	return string(r) + "/" + name + ":latest"
}

func blobDigest(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }

// sendToRegistry returns the location that the registry answers with.
func sendToRegistry(t testing.TB, method, url, contentType string, content []byte) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(content))
	Must(t, err)
	request.Header.Set("Content-Type", contentType)
	request.Close = true
	response, err := new(http.Transport).RoundTrip(request)
	Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Must(t, err)
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s: %s", method, url, response.Status, body)
	}
	return response.Header.Get("Location")
}

// BubblewrapWithoutOverlay returns a directory for PATH, whose bwrap refuses an overlay as versions before 0.11 do.
func BubblewrapWithoutOverlay(t testing.TB) string {
	t.Helper()
	bubblewrap, err := exec.LookPath("bwrap")
	Require(t, err == nil, "bubblewrap")
	dir := TempDir(t)
	script := "#!/bin/sh\ncase $* in *--overlay-src*) echo 'bwrap: Unknown option --overlay-src' >&2; exit 1; esac\n" +
		"exec " + bubblewrap + ` "$@"` + "\n"
	// Another process writes the file, because one that this process has had open may be too busy to run.
	Output(t, exec.Command("sh", "-ec", `printf %s "$1" >"$0"; chmod 755 "$0"`, dir+"/bwrap", script))
	return dir
}
