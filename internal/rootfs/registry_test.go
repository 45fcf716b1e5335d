//go:build linux && (amd64 || arm64)

package rootfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, fmt.Errorf("the test does not connect to %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// dialTo returns a dialer that connects each address to a server of the test, and refuses any other.
func dialTo(servers map[string]*testrig.Server) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		server, ok := servers[address]
		if !ok {
			return nil, fmt.Errorf("the test does not connect to %s", address)
		}
		return dialLoopback(ctx, network, server.Address())
	}
}

// fault may answer a request in place of the registry, and reports whether it did. It gets the right content.
type fault func(w http.ResponseWriter, r *http.Request, content []byte) bool

// fakeRegistry serves one repository under every name, and can misbehave as a real one cannot be made to.
type fakeRegistry struct {
	*testrig.Server
	mu sync.Mutex
	// content holds manifests and blobs by tag and by digest.
	content map[string][]byte
	fault   fault
}

func startFakeRegistry(t *testing.T) *fakeRegistry {
	registry := &fakeRegistry{content: map[string][]byte{"v2": nil}}
	registry.Server = testrig.StartServer(t, registry.serve)
	return registry
}

func (r *fakeRegistry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	content, found := r.content[path.Base(request.URL.Path)]
	fault := r.fault
	r.mu.Unlock()
	switch {
	case fault != nil && fault(w, request, content):
	case found:
		http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(content))
	default:
		http.NotFound(w, request)
	}
}

func (r *fakeRegistry) setFault(f fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = f
}

// hangOn makes the registry send the headers for a blob, and then nothing.
func (r *fakeRegistry) hangOn(blob []byte) {
	r.setFault(func(w http.ResponseWriter, request *http.Request, content []byte) bool {
		if !bytes.Equal(content, blob) {
			return false
		}
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
		return true
	})
}

// put stores content under a tag and under its digest, and returns the image name with that tag.
func (r *fakeRegistry) put(tag string, content []byte) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.content[tag] = content
	r.content[digest.FromBytes(content).String()] = content
	return r.Address() + "/app:" + tag
}

func (r *fakeRegistry) push(tag string, image testImage, compress func([]byte) []byte) string {
	return r.put(tag, image.manifest(compress, func(blob []byte) { r.put("blob", blob) }))
}

const ociPrefix = "application/vnd.oci.image."

// manifest passes each of the image's blobs to store, and returns the manifest that lists them.
func (i testImage) manifest(compress func([]byte) []byte, store func([]byte)) []byte {
	describe := func(kind string, blob []byte) string {
		store(blob)
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, ociPrefix+kind, digest.FromBytes(blob), len(blob))
	}
	var layers []string
	for _, layer := range i.layers {
		layers = append(layers, describe("layer.v1.tar", compress(layer)))
	}
	return fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`,
		ociPrefix+"manifest.v1+json", describe("config.v1+json", i.config()), strings.Join(layers, ","))
}

// indexEntry describes a manifest for a platform of the form OS/ARCH/VARIANT.
func indexEntry(manifest []byte, platform string) string {
	parts := strings.Split(platform+"/", "/")
	return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d,"platform":{"os":%q,"architecture":%q,"variant":%q}}`,
		ociPrefix+"manifest.v1+json", digest.FromBytes(manifest), len(manifest), parts[0], parts[1], parts[2])
}

func indexOf(entries ...string) []byte {
	return fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"manifests":[%s]}`,
		ociPrefix+"index.v1+json", strings.Join(entries, ","))
}

func TestPullPolicies(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	registry := startFakeRegistry(t)
	name := registry.push("1", imageSaying("one"), gzipped)
	f.assertSource(name, provider.PullMissing, SourceRegistry)
	testrig.Equal(t, "the requests of Find", len(registry.Requests()), 0)
	testrig.Equal(t, "missing", f.says(name, ""), "one")
	testrig.Contains(t, f.log.String(), "pulling "+name+" (", "status: downloading: ")
	testrig.Equal(t, "the status is cleared", strings.HasSuffix(f.log.String(), "status: \n"), true)

	registry.push("1", imageSaying("two"), zstded)
	before := len(registry.Requests())
	testrig.Equal(t, "missing again", f.says(name, provider.PullMissing), "one")
	testrig.Equal(t, "never", f.says(name, provider.PullNever), "one")
	testrig.Equal(t, "requests", len(registry.Requests()), before)

	f.Engine = engineWith(imageSaying("engine"))
	testrig.Equal(t, "the engine comes first", f.says(name, provider.PullMissing), "engine")
	testrig.Equal(t, "always", f.says(name, provider.PullAlways), "two")
	testrig.Equal(t, "after always", f.says(name, provider.PullMissing), "two")
	testrig.Equal(t, "always again", f.says(name, provider.PullAlways), "two")
	testrig.Equal(t, "downloads", strings.Count(f.log.String(), "pulling "), 2)
	f.Engine = engineWith(imageSaying("rebuilt"))
	testrig.Equal(t, "after a rebuild", f.says(name, provider.PullMissing), "rebuilt")

	refusing := testrig.RefusingAddress(t)
	f.testDial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dialLoopback(ctx, network, refusing)
	}
	_, err := f.try(name, provider.PullAlways)
	f.assertFails(err, "cannot reach the registry", "connection refused")
	testrig.Equal(t, "is ErrUnreachable", errors.Is(err, provider.ErrUnreachable), true)
}

func TestBadManifestsAreRefusedBeforeAnyLayer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	registry := startFakeRegistry(t)
	good := string(imageSaying("x").manifest(gzipped, func(blob []byte) { registry.put("blob", blob) }))
	registry.hangOn(gzipped(imageSaying("x").layers[0]))
	withLayerSize := func(size string) string { return good[:strings.LastIndex(good, ":")+1] + size + "}]}" }
	foreign := imageSaying("x")
	foreign.arch = "s390x"
	nested := []byte(good)
	for range maxIndexDepth + 1 {
		registry.put("nested", nested)
		nested = indexOf(indexEntry(nested, hostPlatform))
	}
	registry.put("blob", []byte("{}"))
	for want, manifest := range map[string]string{
		"limit of 128GiB":           withLayerSize("200000000000"),
		"negative size":             withLayerSize("-1"),
		"limit of 4MiB":             good + strings.Repeat(" ", maxManifestSize),
		"not a valid digest":        strings.Replace(good, "sha256:", "sha256:../", 1),
		"schema version 1":          `{"schemaVersion":1}`,
		"manifest cannot be read":   "<html>",
		"nested more than 4":        string(nested),
		"not a container image":     fmt.Sprintf(`{"schemaVersion":2,"config":{"digest":%q,"size":2}}`, digest.FromString("{}")),
		"limit of 8MiB":             fmt.Sprintf(`{"schemaVersion":2,"config":{"digest":%q,"size":9000000}}`, digest.FromString("{}")),
		"built for linux/s390x":     string(foreign.manifest(gzipped, func(blob []byte) { registry.put("blob", blob) })),
		"for windows/amd64, and th": string(indexOf(indexEntry(nil, "windows/amd64"), indexEntry(nil, "unknown/unknown"))),
	} {
		_, err := f.try(registry.put("bad", []byte(manifest)), provider.PullMissing)
		f.assertFails(err, want)
		f.assertEmpty()
	}
}

func TestEverythingFromARegistryIsVerified(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	registry := startFakeRegistry(t)
	image := imageSaying("good")
	manifest := image.manifest(bytes.Clone, func(blob []byte) { registry.put("blob", blob) })
	registry.put("1", manifest)
	name := registry.Address() + "/app@" + digest.FromBytes(manifest).String()
	for _, target := range [][]byte{manifest, image.config(), image.layers[0]} {
		registry.setFault(func(w http.ResponseWriter, _ *http.Request, content []byte) bool {
			if !bytes.Equal(content, target) {
				return false
			}
			_, _ = strings.NewReplacer("good", "evil", "layers", "Layers").WriteString(w, string(content))
			return true
		})
		_, err := f.try(name, provider.PullMissing)
		f.assertFails(err, "does not have the digest "+digest.FromBytes(target).String())
		f.assertEmpty()
	}
	registry.setFault(nil)
	testrig.Equal(t, "the real content", f.says(name, provider.PullMissing), "good")
}

func TestADownloadSurvivesFailures(t *testing.T) {
	t.Parallel()
	text := incompressible(100_000)
	for _, ranges := range []bool{true, false} {
		f := newFixture(t)
		registry := startFakeRegistry(t)
		name := registry.push("1", imageSaying(text), gzipped)
		var requests, breaks atomic.Int64
		registry.setFault(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
			if requests.Add(1)%2 == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return true
			}
			end := int(breaks.Load()+1) * 5000
			if end >= len(content) {
				return false
			}
			breaks.Add(1)
			start := 0
			if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &start); err == nil && ranges {
				w.WriteHeader(http.StatusPartialContent)
				_, _ = w.Write(content[start:end])
			} else {
				_, _ = w.Write(content[:end])
			}
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		})
		testrig.Equal(t, "the file is whole", f.says(name, provider.PullMissing) == text, true)
		testrig.Equal(t, "there were more breaks than attempts", breaks.Load() > maxAttempts, true)
	}
}

func TestAStalledDownloadEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	registry := startFakeRegistry(t)
	image := imageSaying("x")
	name := registry.push("1", image, gzipped)

	ctx, cancel := context.WithCancelCause(t.Context())
	registry.setFault(func(_ http.ResponseWriter, r *http.Request, content []byte) bool {
		if bytes.Equal(content, gzipped(image.layers[0])) {
			cancel(io.ErrNoProgress)
			<-r.Context().Done()
		}
		return false
	})
	_, _, err := f.Open(ctx, name, provider.PullMissing)
	testrig.Equal(t, "the error is the cause", errors.Is(err, io.ErrNoProgress), true)
	f.assertEmpty()

	f.testLimits.registryStall = 100 * time.Millisecond
	registry.hangOn(gzipped(image.layers[0]))
	_, err = f.try(name, provider.PullMissing)
	f.assertFails(err, "cannot reach the registry", "nothing arrived for 100ms")
	f.assertEmpty()
}

func TestARegistrysMessageIsEscapedAndCut(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := testrig.StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			w.WriteHeader(http.StatusTooManyRequests)
			fmt.Fprintf(w, `{"errors":[{"message":"slow\u001b[2J down %s"}]}`, strings.Repeat("x", 9000))
		}
	})
	_, err := f.try(server.Address()+"/app", provider.PullMissing)
	f.assertFails(err, "429 Too Many Requests: slow", "limits pulls")
	testrig.Equal(t, "is safe to print", len(err.Error()) < 500 && !strings.Contains(err.Error(), "\x1b"), true)
	testrig.Equal(t, "requests", len(server.Requests()), 1+maxAttempts)
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	t.Parallel()
	for host, allowed := range map[string]bool{
		"localhost": true, "127.0.0.2": true, "[::1]": true,
		"10.0.0.1": false, "192.168.1.1": false, "registry.local": false, "a.localhost": false, "127.0.0.1.example.test": false,
	} {
		f := newFixture(t)
		registry := startFakeRegistry(t)
		registry.push("1", imageSaying("x"), gzipped)
		f.testDial = dialTo(map[string]*testrig.Server{host + ":5000": registry.Server})
		_, err := f.try(host+":5000/app:1", provider.PullMissing)
		testrig.Equal(t, "requests reached "+host, len(registry.Requests()) > 0, allowed)
		if allowed {
			testrig.Must(t, err)
			continue
		}
		f.assertFails(err, "only a registry on loopback may use plain HTTP")
	}
}

// The servers have the names of Docker Hub, and the dialer connects those names to them.
func TestTokensAndRedirectsOverTLS(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	registry := startFakeRegistry(t)
	registry.push("latest", imageSaying("hub"), gzipped)
	var storage atomic.Pointer[string]
	server, caFile := testrig.StartTLS(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case r.Host == "auth.test" && user+":"+password+" "+r.FormValue("scope") == "dev:secret repository:library/app:pull":
			fmt.Fprint(w, `{"token":"granted"}`)
		case r.Host == "storage.test" && r.Header.Get("Authorization") == "":
			registry.serve(w, r)
		case r.Host != dockerHubHost || r.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://auth.test/token",service="hub"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/v2/library/app/blobs/"):
			http.Redirect(w, r, *storage.Load()+r.URL.Path+"?signature=hidden", http.StatusTemporaryRedirect)
		default:
			registry.serve(w, r)
		}
	}, dockerHubHost, "auth.test", "storage.test")
	f.testDial = dialTo(map[string]*testrig.Server{
		dockerHubHost + ":443": server, "auth.test:443": server, "storage.test:443": server,
		"storage.test:80": registry.Server, "127.0.0.1:80": registry.Server,
	})

	_, err := f.try("app", provider.PullMissing)
	f.assertFails(err, "certificate", "SSL_CERT_FILE")
	f.Env = hostenv.New([]string{"SSL_CERT_FILE=" + caFile})
	_, err = f.try("app", provider.PullMissing)
	f.assertFails(err, "denied access", "docker login docker.io")

	f.Env = hostenv.New([]string{"SSL_CERT_FILE=" + caFile, loginVariable + "=" + loginJSON(dockerHubKey, "dev:secret")})
	for _, plain := range []string{"http://storage.test", "http://127.0.0.1"} {
		storage.Store(&plain)
		_, err = f.try("app", provider.PullMissing)
		f.assertFails(err, "plain HTTP")
		testrig.Equal(t, "the signature is shown", strings.Contains(err.Error(), "hidden"), false)
		testrig.Equal(t, "plain requests", len(registry.Requests()), 0)
	}
	storage.Store(new("https://storage.test"))
	testrig.Equal(t, "the file", f.says("app", provider.PullMissing), "hub")
}

func TestTheBaselineVariantOfTheHostsPlatformIsChosen(t *testing.T) {
	t.Parallel()
	registry := startFakeRegistry(t)
	var entries []string
	for _, platform := range []string{"windows/" + runtime.GOARCH, hostPlatform + "/v9", hostPlatform, "linux/s390x"} {
		manifest := imageSaying(platform).manifest(gzipped, func(blob []byte) { registry.put("blob", blob) })
		registry.put("entry", manifest)
		entries = append(entries, indexEntry(manifest, platform))
	}
	testrig.Equal(t, "the platform", newFixture(t).says(registry.put("1", indexOf(entries...)), provider.PullMissing), hostPlatform)
}
