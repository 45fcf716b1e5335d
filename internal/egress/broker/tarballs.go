package broker

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// isPNPM reports whether a request comes from pnpm. An npm that a script of pnpm starts inherits pnpm's user agent,
// but adds a header of its own.
func isPNPM(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "pnpm/") && r.Header.Get("Pacote-Version") == ""
}

// tarballRewriter points the tarball URLs in a package's metadata at the broker. pnpm needs that, because it downloads
// a tarball from exactly the URL that it is given. npm must not get it, because it would write the broker's address to
// its lock file.
type tarballRewriter struct {
	registry *url.URL
	// broker is the HOST:PORT of the broker inside the sandbox.
	broker string
}

// isMetadata reports whether a response is a whole JSON document, in an encoding that relay can read.
func isMetadata(response *http.Response) bool {
	encoding := response.Header.Get("Content-Encoding")
	return response.StatusCode == http.StatusOK && response.Request.Method == http.MethodGet &&
		strings.Contains(response.Header.Get("Content-Type"), "json") && (encoding == "" || encoding == "gzip")
}

// relay passes on the metadata of a package, uncompressed. If the metadata breaks off, relay aborts the connection.
func (t tarballRewriter) relay(w http.ResponseWriter, response *http.Response) {
	w.Header().Del("Content-Encoding")
	w.Header().Del("Content-Length")
	body, err := decompress(response)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if err := t.copyJSON(w, body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

func decompress(response *http.Response) (io.Reader, error) {
	if response.Header.Get("Content-Encoding") == "gzip" {
		return gzip.NewReader(response.Body)
	}
	return response.Body, nil
}

// copyJSON copies one token at a time, because the metadata of a popular package takes tens of megabytes.
func (t tarballRewriter) copyJSON(w io.Writer, r io.Reader) error {
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	decoder := jsontext.NewDecoder(bufio.NewReader(r), lenient...)
	encoder := jsontext.NewEncoder(w, lenient...)
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if isTarballURL(token, decoder) {
			token = jsontext.String(t.rewrite(token.String()))
		}
		if err := encoder.WriteToken(token); err != nil {
			return err
		}
	}
}

// isTarballURL reports whether the token that decoder has just read is the URL of a version's tarball.
func isTarballURL(token jsontext.Token, decoder *jsontext.Decoder) bool {
	return token.Kind() == '"' && strings.HasSuffix(token.String(), ".tgz") &&
		strings.HasSuffix(string(decoder.StackPointer()), "/dist/tarball")
}

// rewrite changes only a URL of the usual form, REGISTRY/NAME/-/BASENAME-VERSION.tgz, which pnpm leaves out of its lock
// file. With any other form, pnpm would write the broker's address there.
func (t tarballRewriter) rewrite(tarball string) string {
	address, err := url.Parse(tarball)
	if err != nil || address.Host != t.registry.Host || address.RawQuery != "" {
		return tarball
	}
	relative, isInRegistry := strings.CutPrefix(address.Path, t.registry.Path+"/")
	name, file, _ := strings.Cut(relative, "/-/")
	if !isInRegistry || !strings.HasPrefix(file, path.Base(name)+"-") || strings.Contains(file, "/") {
		return tarball
	}
	return "http://" + t.broker + t.registry.EscapedPath() + "/" + relative
}
