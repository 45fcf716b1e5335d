package outbound

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// CABundleVariables returns the environment variables that name the file of all CA certificates that a tool trusts.
func CABundleVariables() []string {
	return []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO",
	}
}

// NodeExtraCAsVariable names a file of CA certificates that Node trusts in addition to its built-in ones.
const NodeExtraCAsVariable = "NODE_EXTRA_CA_CERTS"

// loadExtraCAs returns, as PEM, the CA certificates that environment variables name and the CA certificates that
// an administrator added to a Linux system. An unusable file is not fatal, because skipping it only reduces trust.
func loadExtraCAs(getenv func(string) string) (bundle []byte, ignored []error) {
	const remedy = "set the environment variable to a PEM file of CA certificates, or unset it"
	var certificates certificateSet
	for _, name := range append(CABundleVariables(), NodeExtraCAsVariable) {
		file := getenv(name)
		if file == "" {
			continue
		}
		if err := certificates.addFile(file); err != nil {
			ignored = append(ignored, hint.With(fmt.Errorf("%s is ignored: %w", name, err), remedy))
		}
	}
	for _, dir := range extraCADirs(getenv) {
		certificates.addDir(dir)
	}
	return bytes.Join(certificates, nil), ignored
}

func extraCADirs(getenv func(string) string) []string {
	if dirs := filepath.SplitList(getenv("SSL_CERT_DIR")); len(dirs) > 0 {
		return dirs
	}
	return []string{
		"/usr/local/share/ca-certificates",
		"/etc/pki/ca-trust/source/anchors",
		"/etc/ca-certificates/trust-source/anchors",
	}
}

// certificateSet holds distinct PEM-encoded certificates in the order in which they were added.
type certificateSet [][]byte

// addDir adds the certificates in a directory. It ignores errors, because the directory
// may be missing and may hold other files.
func (s *certificateSet) addDir(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = s.addFile(filepath.Join(dir, entry.Name()))
	}
}

// addFile adds the certificates in a PEM file. It skips every other block, because the set
// is copied into sandboxes and a private key in the same file must stay on the host.
func (s *certificateSet) addFile(file string) error {
	text, err := textfile.ReadForeign(file)
	if err != nil {
		return err
	}
	found := false
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			s.add(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
			found = true
		}
	}
	if !found {
		return fmt.Errorf("%s contains no PEM certificate", file)
	}
	return nil
}

func (s *certificateSet) add(certificate []byte) {
	if !slices.ContainsFunc(*s, func(other []byte) bool { return bytes.Equal(other, certificate) }) {
		*s = append(*s, certificate)
	}
}

// newTLSConfig returns a configuration that trusts extraCAs in addition to the system's CA certificates.
func newTLSConfig(extraCAs []byte) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if len(extraCAs) == 0 {
		return config
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(extraCAs)
	config.RootCAs = pool
	return config
}
