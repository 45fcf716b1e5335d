package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/distribution/reference"
	"github.com/docker/go-units"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// The guest needs this much of each limit for itself and a small command.
const (
	minMemory = 16 << 20
	minPids   = 20
	minCPUs   = 0.01
	maxPids   = 1 << 22
)

const unlimited = "unlimited"

// take validates v and stores it in c. The error names where v came from.
func (s setting) take(c *Config, v value) error {
	if s.kind != list {
		v.text = strings.TrimSpace(v.text)
	}
	var err error
	switch {
	case strings.ContainsRune(v.text, 0):
		err = errors.New("a value cannot hold a NUL byte")
	case s.choices != nil && !slices.Contains(s.choices, strings.ToLower(v.text)):
		err = notAChoice(v.text, s.choices)
	default:
		err = s.apply(c, v)
	}
	return v.origin.blame(s.key, err)
}

// notAChoice is the error for a value that is none of choices.
func notAChoice(text string, choices []string) error {
	remedy := "use one of: " + strings.Join(choices, ", ")
	if guess, isClose := nearest(text, choices); isClose {
		remedy = fmt.Sprintf("did you mean %q? Otherwise %s", guess, remedy)
	}
	return hint.New(fmt.Sprintf("%q is not a valid choice", text), remedy)
}

func invalid(text, what, remedy string) error {
	return hint.New(fmt.Sprintf("%q is not %s", text, what), remedy)
}

func parseWord(v value) (string, error) {
	if v.text == "" || strings.ContainsFunc(v.text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", invalid(v.text, "a name", "give one word, or leave the setting out")
	}
	return v.text, nil
}

func parseImage(v value) (string, error) {
	if _, err := reference.ParseAnyReference(v.text); err != nil {
		return "", invalid(v.text, "an image name", "write it as [REGISTRY/]NAME[:TAG], in lower case")
	}
	return v.text, nil
}

func parseBool(v value) (bool, error) {
	switch strings.ToLower(v.text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, invalid(v.text, "true or false", "use one of: true, false")
}

// isName reports whether text is made of letters, digits and _.- only.
func isName(text string) bool {
	return text != "" && !strings.ContainsAny(text[:1], ".-") && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-", r)
	})
}

func isBuiltInNetwork(name string) bool {
	return slices.Contains([]string{provider.NetworkNone, provider.NetworkBridge, provider.NetworkHost}, strings.ToLower(name))
}

func parseNetwork(v value) (string, error) {
	if isBuiltInNetwork(v.text) {
		return strings.ToLower(v.text), nil
	}
	if !isName(v.text) {
		return "", invalid(v.text, "a network", "use none, bridge, host, or a name from `docker network ls`")
	}
	return v.text, nil
}

func parseOwnNetwork(v value) (string, error) {
	if !isName(v.text) || isBuiltInNetwork(v.text) || v.text == "default" {
		return "", invalid(v.text, "a name for a network of our own", "use letters, digits and _.-; to choose the kind of network, use --network")
	}
	return v.text, nil
}

func parseLabelPrefix(v value) (string, error) {
	if !isName(v.text) {
		return "", invalid(v.text, "a label prefix", "use letters, digits and _.-, as in com.example.sandbox")
	}
	return strings.TrimSuffix(v.text, "."), nil
}

func parseUser(v value) (string, error) {
	user, group, hasGroup := strings.Cut(v.text, ":")
	if !isName(user) || (hasGroup && !isName(group)) {
		return "", invalid(v.text, "a user", "write NAME, UID, NAME:GROUP or UID:GID")
	}
	return v.text, nil
}

func isUnlimited(text string) bool { return strings.EqualFold(strings.TrimSpace(text), unlimited) }

// limit makes the parser of a limit from that of its value.
func limit[T int64 | float64](parse func(string) (T, error)) func(value) (provider.Limit[T], error) {
	return func(v value) (provider.Limit[T], error) {
		if isUnlimited(v.text) {
			return provider.Limit[T]{}, nil
		}
		parsed, err := parse(v.text)
		return provider.Limit[T]{Value: parsed, Required: v.origin.Layer != Default}, err
	}
}

func parseMemory(text string) (int64, error) {
	size, err := units.RAMInBytes(text)
	if err != nil {
		size, err = units.RAMInBytes(text + "B") // Kubernetes writes 4Gi
	}
	if err != nil || size < minMemory || size > 1<<50 {
		return 0, invalid(text, "a size of 16m or more", "write it as 512m or 4g, or as "+unlimited)
	}
	return size, nil
}

// parseNumber takes a finite decimal number within bounds.
func parseNumber(text string, least, most float64) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= least && n <= most && !strings.ContainsAny(text, "xX_")
}

func parseCPUs(text string) (float64, error) {
	cpus, ok := parseNumber(text, minCPUs, 1<<16)
	if !ok {
		return 0, invalid(text, "a number of CPUs, 0.01 or more", "write it as 2 or 0.5, or as "+unlimited)
	}
	return cpus, nil
}

func parsePids(text string) (int64, error) {
	pids, err := strconv.ParseInt(text, 10, 64)
	if err != nil || pids < minPids || pids > maxPids {
		return 0, invalid(text, fmt.Sprintf("a whole number from %d to %d", minPids, maxPids), "write it as 4096, or as "+unlimited)
	}
	return pids, nil
}

func parseTimeout(v value) (time.Duration, error) {
	const longest = 10 * 365 * 24 * time.Hour
	unit := time.Minute
	if v.origin.Layer == Environment {
		unit = time.Second
	}
	if n, ok := parseNumber(v.text, 0, float64(longest/unit)); ok {
		return time.Duration(math.Ceil(n * float64(unit))), nil
	}
	timeout, err := time.ParseDuration(strings.ToLower(v.text))
	if err != nil || timeout < 0 || timeout > longest {
		return 0, invalid(v.text, "a duration", "write it as 90s, 10m or 2h; 0 is none")
	}
	return timeout, nil
}

// ParseDollars reads an amount as a setting would be.
func ParseDollars(text string) (float64, error) {
	return parseDollars(value{text: strings.TrimSpace(text)})
}

func parseDollars(v value) (float64, error) {
	dollars, ok := parseNumber(v.text, 0, math.MaxFloat64)
	if !ok {
		return 0, invalid(v.text, "an amount of 0 or more", "write US dollars as a plain number, such as 12.50")
	}
	return dollars, nil
}

func parseFractions(v value) ([]float64, error) {
	var fractions []float64
	for _, item := range splitNumbers(v.text) {
		fraction, ok := parseNumber(item, 0, 1)
		if !ok {
			return nil, invalid(item, "a number from 0 to 1", "write the list as 0.5,0.8")
		}
		fractions = append(fractions, fraction)
	}
	return fractions, nil
}

func splitNumbers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", []", r) })
}

func parseLabel(v value) (provider.Label, error) {
	key, text, _ := strings.Cut(v.text, "=")
	if _, err := parseWord(value{text: key}); err != nil {
		return provider.Label{}, invalid(key, "a label's key", "write KEY=VALUE, with no space in the key")
	}
	return provider.Label{Key: key, Value: text}, nil
}

func parseGlob(v value) (string, error) {
	if strings.TrimSpace(v.text) == "" || strings.HasPrefix(v.text, "../") || !doublestar.ValidatePattern(v.text) {
		return "", invalid(v.text, "a pattern", "write it as in .gitignore, from the top of the checkout: *.pem, secrets/ or /.env")
	}
	return v.text, nil
}

func parseIdentity(v value) (string, error) {
	if v.text == "" || strings.ContainsAny(v.text, "<>") || strings.ContainsFunc(v.text, unicode.IsControl) {
		return "", invalid(v.text, "a name or an address that git takes", "write it on one line, without < or >")
	}
	return v.text, nil
}

// parseRegistry wants a host: the engine would take a bare word for an account on Docker Hub.
func parseRegistry(v value) (string, error) {
	address := strings.Trim(strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(v.text), "https://"), "http://"), "/")
	if host, _, _ := strings.Cut(address, "/"); strings.ContainsAny(address, "@ \t") || (!strings.ContainsAny(host, ".:") && host != "localhost") {
		return "", hint.New("that is not a registry", "write HOST[:PORT][/PATH], such as ghcr.io/team, with no login in it")
	}
	return address, nil
}
