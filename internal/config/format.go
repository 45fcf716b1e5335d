package config

import "fmt"

// Format says how a setting's value, or each item of a list, is written. It documents what the setting's Binding
// accepts, for the reference and for the JSON Schema. The Binding alone decides what is valid.
type Format int

// The formats. Those that providers can use are named after their parsers.
const (
	// FormatPlain is any value of the setting's Kind.
	FormatPlain Format = iota
	FormatSize
	FormatCPUs
	FormatPids
	FormatDollars
	FormatPeriod
	formatShmSize
	formatTimeout
	formatWarm
	formatFraction
	formatPair
	formatMount
	formatPort
	formatPrice
)

// description returns the format in words.
func (f Format) description() string {
	switch f {
	case FormatSize:
		return fmt.Sprintf("a size of at least `%dm`, such as `512m` or `8g`", minMemory>>20)
	case formatShmSize:
		return fmt.Sprintf("a size of at least `%dm`, such as `256m` or `2g`", minShmSize>>20)
	case FormatCPUs:
		return fmt.Sprintf("a number of CPUs, at least %v", minCPUs)
	case FormatPids:
		return fmt.Sprintf("a whole number from %d to %d", minPids, maxPids)
	case FormatDollars:
		return "an amount in US dollars"
	case FormatPeriod:
		return "a duration of at least a second, such as `90s`, `10m` or `2h` (a plain number is minutes)"
	case formatTimeout:
		return "a duration such as `90s`, `10m` or `2h` (a plain number is minutes), or `0` for no timeout"
	case formatWarm:
		return "a duration such as `90s`, `10m` or `2h` (a plain number is minutes), or `off`"
	case formatFraction:
		return "a number from 0 to 1"
	case formatPair:
		return "`NAME=VALUE` or `NAME`; in a file, the list can also be an object of names and values"
	case formatMount:
		return "`SRC` or `SRC:DST`, optionally followed by `:ro` or `:rw`"
	case formatPort:
		return "`PORT` or `HOSTPORT:PORT`"
	case formatPrice:
		return "`MODEL=input:PRICE,output:PRICE`; in a file, the list can also be an object such as " +
			"`{\"my-model\": {\"input\": 3, \"output\": 15}}`"
	default:
		return "a string"
	}
}

// The regular expressions of the formats, in the syntax that JSON Schema and Go have in common.
const (
	numberPattern   = `([0-9]+\.?[0-9]*|\.[0-9]+)`
	sizePattern     = numberPattern + ` ?([kKmMgGtTpP][iI]?)?[bB]?`
	durationPattern = numberPattern + `|(` + numberPattern + `(ns|us|ms|s|m|h))+`
	portPattern     = `((127\.0\.0\.1|localhost)::?)?([0-9]+:)?[0-9]+(/tcp)?`
)

// alternatives returns a JSON Schema for each way to write a value in this format.
func (f Format) alternatives() []*jsonSchema {
	switch f {
	case FormatSize:
		return []*jsonSchema{stringMatching(sizePattern), numberWithin("integer", minMemory, maxMemory)}
	case formatShmSize:
		return []*jsonSchema{stringMatching(sizePattern), numberWithin("integer", minShmSize, maxMemory)}
	case FormatCPUs:
		return []*jsonSchema{numberWithin("number", minCPUs, maxCPUs)}
	case FormatPids:
		return []*jsonSchema{numberWithin("integer", minPids, maxPids)}
	case FormatDollars:
		return []*jsonSchema{nonNegativeNumber()}
	case FormatPeriod, formatTimeout:
		return []*jsonSchema{stringMatching(durationPattern), nonNegativeNumber()}
	case formatWarm:
		return []*jsonSchema{stringMatching(durationPattern), nonNegativeNumber(), oneOfWords("off")}
	case formatFraction:
		return []*jsonSchema{numberWithin("number", 0, 1)}
	case formatPair:
		return []*jsonSchema{stringMatching(`[^=\s]+(=[\s\S]*)?`)}
	case formatMount:
		return []*jsonSchema{stringMatching(`(.+:/[^:]+|[^:]+)(:ro|:rw)?`)}
	case formatPort:
		return []*jsonSchema{stringMatching(portPattern), numberWithin("integer", 1, 65535)}
	case formatPrice:
		return []*jsonSchema{stringMatching(`.+=.+:.+`)}
	default:
		// YAML has no quotes around text such as the user 1000, so a validator sees a number.
		return []*jsonSchema{{Type: jsonTypes{"string", "number"}}}
	}
}

// objectForm returns the JSON Schema of a list that is written as an object, or nil if the format has no such form.
func (f Format) objectForm() *jsonSchema {
	switch f {
	case formatPair:
		return objectOf(&jsonSchema{Type: jsonTypes{"string", "number", "boolean", "null"}})
	case formatPrice:
		price := closedObject()
		for _, rate := range []string{"input", "output", "cacheRead", "cacheWrite", "cacheWrite1h", "fast"} {
			price.Properties[rate] = nonNegativeNumber()
		}
		price.Required = []string{"input", "output"}
		return objectOf(price)
	default:
		return nil
	}
}
