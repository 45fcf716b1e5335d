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

// BundleVariables each name a file of all the authorities that some tool trusts.
func BundleVariables() []string {
	return []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"}
}

// NodeVariable names a file of the authorities that Node trusts besides its own.
const NodeVariable = "NODE_EXTRA_CA_CERTS"

// addedAuthorities gathers those that variables name, and those that an
// administrator gave to a Linux system. Going without a file only trusts less.
func addedAuthorities(getenv func(string) string) (authorities []byte, ignored []error) {
	var found certificates
	for _, name := range append(BundleVariables(), NodeVariable) {
		if file := getenv(name); file != "" {
			if err := found.add(file); err != nil {
				ignored = append(ignored, hint.With(fmt.Errorf("%s is ignored: %w", name, err), "name a PEM file of certificate authorities, or unset the variable"))
			}
		}
	}
	dirs := filepath.SplitList(getenv("SSL_CERT_DIR"))
	if len(dirs) == 0 {
		dirs = []string{"/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/ca-certificates/trust-source/anchors"}
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			_ = found.add(filepath.Join(dir, entry.Name())) // such a directory holds other things too
		}
	}
	return bytes.Join(found, nil), ignored
}

type certificates [][]byte

// add takes only certificates. A private key in the same file must stay here.
func (c *certificates) add(file string) error {
	text, err := textfile.ReadForeign(file)
	if err != nil {
		return err
	}
	err = fmt.Errorf("%s holds no certificate", file)
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		encoded := pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})
		if err = nil; !slices.ContainsFunc(*c, func(other []byte) bool { return bytes.Equal(other, encoded) }) {
			*c = append(*c, encoded)
		}
	}
	return err
}

// trusting adds authorities to the system's own.
func trusting(authorities []byte) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if len(authorities) > 0 {
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		config.RootCAs.AppendCertsFromPEM(authorities)
	}
	return config
}
