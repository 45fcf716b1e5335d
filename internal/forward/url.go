package forward

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"parallel-cc/internal/hint"
)

// URLPattern makes the URL that is printed for a port.
type URLPattern string

// DefaultURL is where a port really is.
const DefaultURL = "http://" + loopback + ":{port}"

// ParseURLPattern refuses a placeholder that would stay as it is.
func ParseURLPattern(text string) (URLPattern, error) {
	if filled := URLPattern(text).fill(Port{}, "", ""); strings.ContainsAny(filled, "{} \t\r\n") || filled == "" {
		return "", hint.New(fmt.Sprintf("%.200q is not a pattern for a URL", text), "write a URL, with any of {port}, {hostPort}, {sandboxPort}, {host}, {id} and {name}")
	}
	return URLPattern(text), nil
}

func (p URLPattern) fill(port Port, id, name string) string {
	here := strconv.Itoa(port.HostPort)
	return strings.NewReplacer(
		"{port}", here, "{hostPort}", here, "{sandboxPort}", strconv.Itoa(int(port.Port)), "{host}", loopback, "{id}", id, "{name}", cmp.Or(name, id),
	).Replace(string(p))
}
