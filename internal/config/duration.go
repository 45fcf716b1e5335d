package config

import "time"

// ParseTimeLimit parses the value of a flag that is written like --timeout, but is not a setting.
func ParseTimeLimit(text string) (time.Duration, error) { return parseMinutes(text) }
