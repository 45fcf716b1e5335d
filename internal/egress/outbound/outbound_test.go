package outbound

import (
	"encoding/pem"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// These tests open no connection. The tests of package proxy cover dialling and redaction.

func TestProxySelection(t *testing.T) {
	t.Parallel()
	tests := []struct{ variables, wantHTTPS, wantHTTP string }{
		{"", "<nil>", "<nil>"},
		{"HTTPS_PROXY=a.test:1", "http://a.test:1", "<nil>"},
		{"HTTP_PROXY=a.test http_proxy=b.test", "<nil>", "http://a.test"},
		{"https_proxy=a.test ALL_PROXY=socks5://b.test", "http://a.test", "socks5://b.test"},
		{"all_proxy=a.test no_proxy=target.test", "<nil>", "<nil>"},
	}
	for _, test := range tests {
		network, err := New(FakeGetenv(strings.Fields(test.variables)...))
		Must(t, err)
		Equal(t, "https with "+test.variables, fmt.Sprint(network.Proxy("https", "target.test:443")), test.wantHTTPS)
		Equal(t, "http with "+test.variables, fmt.Sprint(network.Proxy("http", "target.test:80")), test.wantHTTP)
	}
}

func TestInvalidProxyIsAnErrorThatHidesThePassword(t *testing.T) {
	t.Parallel()
	_, err := New(FakeGetenv("http_proxy=ftp://dev:dummy-password@a.test"))
	Equal(t, "the error", fmt.Sprint(err), "http_proxy is not a valid proxy URL")
}

func TestExtraCAsHoldEachCertificateOnceAndNoKey(t *testing.T) {
	t.Parallel()
	block := func(kind, content string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
	}
	first := block("CERTIFICATE", "first")
	second := block("CERTIFICATE", "second")
	key := block("PRIVATE KEY", "dummy")
	dir := t.TempDir()
	mixedFile := filepath.Join(dir, "mixed.pem")
	keyFile := filepath.Join(dir, "key.pem")
	Write(t, mixedFile, key+first)
	Write(t, keyFile, key)
	Write(t, filepath.Join(dir, "second.pem"), second)

	network, err := New(FakeGetenv("SSL_CERT_FILE="+mixedFile, "PIP_CERT="+keyFile, "SSL_CERT_DIR="+dir))
	Must(t, err)
	Equal(t, "the certificates", string(network.ExtraCAs), first+second)
	Equal(t, "the warnings", fmt.Sprint(network.Ignored), "[PIP_CERT is ignored: "+keyFile+" contains no PEM certificate]")
}

func TestParseEndpoint(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		" https://a.test/api// ":  "https://a.test/api", //nolint:gocritic // The spaces are the point.
		"http://a.test:81":        "http://a.test:81",
		"a.test":                  "<nil>",
		"ftp://a.test":            "<nil>",
		"https://dev:pass@a.test": "<nil>",
		"https://a.test?key=1":    "<nil>",
		"https://a.test#part":     "<nil>",
	} {
		endpoint, err := ParseEndpoint(text)
		Equal(t, text, fmt.Sprint(endpoint), want)
		Equal(t, text+" is an error", err != nil, want == "<nil>")
	}
}

func TestOnlyPlainHTTPBeyondLoopbackIsCleartext(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"http://a.test":       true,
		"https://a.test":      false,
		"http://localhost:81": false,
		"http://[::1]":        false,
	} {
		endpoint, err := ParseEndpoint(text)
		Must(t, err)
		Equal(t, text, InClear(endpoint), want)
	}
}
