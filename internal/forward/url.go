package forward

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"parallel-cc/internal/hint"
)

// URLPattern is the URL to print for a forwarded port, with placeholders such as {port}.
type URLPattern string

// DefaultURL is the pattern for the address at which the host really listens.
const DefaultURL = "http://" + loopback + ":{port}"

// ParseURLPattern checks a pattern. It refuses an empty pattern, white space and unknown placeholders.
func ParseURLPattern(text string) (URLPattern, error) {
	pattern := URLPattern(text)
	expanded := pattern.expand(Port{}, "", "")
	if expanded == "" || strings.ContainsAny(expanded, "{} \t\r\n") {
		return "", hint.New(fmt.Sprintf("%.200q is not a valid URL template", text),
			"use a URL without spaces; its placeholders can be "+
				"{port}, {hostPort}, {sandboxPort}, {host}, {id} and {name}")
	}
	return pattern, nil
}

func (p URLPattern) expand(port Port, id, name string) string {
	hostPort := strconv.Itoa(port.HostPort)
	return strings.NewReplacer(
		"{port}", hostPort,
		"{hostPort}", hostPort,
		"{sandboxPort}", strconv.Itoa(int(port.Port)),
		"{host}", loopback,
		"{id}", id,
		"{name}", cmp.Or(name, id),
	).Replace(string(p))
}
