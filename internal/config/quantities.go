package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/provider"
)

// The lowest limits are what the guest needs for itself and a small command.
const (
	minMemory = 16 << 20
	maxMemory = 1 << 50
	minCPUs   = 0.01
	maxCPUs   = 1 << 16
	minPids   = 20
	maxPids   = 1 << 22

	maxDuration = 10 * 365 * 24 * time.Hour
)

// unlimited is the value that removes a resource limit.
const unlimited = "unlimited"

func isUnlimited(text string) bool { return strings.EqualFold(text, unlimited) }

// BindLimit returns a Binding for a resource limit, which also accepts the word "unlimited".
// The limit is Required unless it is the default.
func BindLimit[T int64 | float64](field *provider.Limit[T], parse func(text string) (T, error)) Binding {
	parseLimit := func(v Value) (provider.Limit[T], error) {
		if isUnlimited(v.Text) {
			return provider.Limit[T]{}, nil
		}
		value, err := parse(v.Text)
		if err != nil {
			return provider.Limit[T]{}, err
		}
		return provider.Limit[T]{Value: value, Required: v.Origin.Layer != Default}, nil
	}
	binding := BindFunc(parseLimit, func(limit provider.Limit[T]) { *field = limit })
	binding.acceptsUnlimited = true
	return binding
}

// ParseSize parses a size of memory or disk, such as 512m or 4Gi, into bytes.
func ParseSize(text string) (int64, error) {
	size, err := units.RAMInBytes(text)
	if err != nil {
		size, err = units.RAMInBytes(text + "B") // Kubernetes writes 4GiB as 4Gi.
	}
	if err != nil || size < minMemory || size > maxMemory {
		return 0, Invalid(text, "a size of 16m or more", "write it as 512m or 4g, or as "+unlimited)
	}
	return size, nil
}

// ParseCPUs parses a number of CPUs, which may be a fraction.
func ParseCPUs(text string) (float64, error) {
	cpus, ok := parseNumber(text, minCPUs, maxCPUs)
	if !ok {
		return 0, Invalid(text, "a number of CPUs, 0.01 or more", "write it as 2 or 0.5, or as "+unlimited)
	}
	return cpus, nil
}

// ParsePids parses a limit on the number of processes and threads.
func ParsePids(text string) (int64, error) {
	pids, err := strconv.ParseInt(text, 10, 64)
	if err != nil || pids < minPids || pids > maxPids {
		expected := fmt.Sprintf("a whole number from %d to %d", minPids, maxPids)
		return 0, Invalid(text, expected, "write it as 4096, or as "+unlimited)
	}
	return pids, nil
}

// ParseDollars parses an amount of US dollars.
func ParseDollars(text string) (float64, error) {
	text = strings.TrimSpace(text)
	dollars, ok := parseNumber(text, 0, math.MaxFloat64)
	if !ok {
		return 0, Invalid(text, "an amount of 0 or more", "write US dollars as a plain number, such as 12.50")
	}
	return dollars, nil
}

// ParsePeriod parses a duration of at least a second. A bare number is minutes.
func ParsePeriod(text string) (time.Duration, error) {
	period, err := parseMinutes(text)
	if err != nil || period < time.Second {
		return 0, Invalid(text, "a duration of a second or more", "write it as 90s, 10m or 2h")
	}
	return period, nil
}

// parseTimeout takes a bare number as seconds in an environment variable, and as minutes elsewhere.
func parseTimeout(v Value) (time.Duration, error) {
	if v.Origin.Layer == Environment {
		return parseDuration(v.Text, time.Second)
	}
	return parseMinutes(v.Text)
}

// parseWarm takes a bare number as minutes, even in an environment variable.
func parseWarm(text string) (time.Duration, error) {
	if strings.EqualFold(text, "off") {
		return 0, nil
	}
	return parseMinutes(text)
}

func parseMinutes(text string) (time.Duration, error) { return parseDuration(text, time.Minute) }

// parseDuration parses a duration such as 90s, or a bare number of the given unit.
func parseDuration(text string, unit time.Duration) (time.Duration, error) {
	if n, ok := parseNumber(text, 0, float64(maxDuration/unit)); ok {
		return time.Duration(math.Ceil(n * float64(unit))), nil
	}
	duration, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || duration < 0 || duration > maxDuration {
		return 0, Invalid(text, "a duration", "write it as 90s, 10m or 2h, or as 0 to turn it off")
	}
	return duration, nil
}

func parseFractions(text string) ([]float64, error) {
	var fractions []float64
	for _, item := range splitNumbers(text) {
		fraction, ok := parseNumber(item, 0, 1)
		if !ok {
			return nil, Invalid(item, "a number from 0 to 1", "write the list as 0.5,0.8")
		}
		fractions = append(fractions, fraction)
	}
	return fractions, nil
}

// splitNumbers splits the text of a KindNumbers setting, written as 1,2 or as [1, 2].
func splitNumbers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", []", r) })
}

// parseNumber parses a decimal number from lowest to highest. The bounds also exclude NaN and the infinities.
func parseNumber(text string, lowest, highest float64) (float64, bool) {
	if strings.ContainsAny(text, "xX_") { // ParseFloat would accept Go's hexadecimal syntax.
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= lowest && n <= highest
}
