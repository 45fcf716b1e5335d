package cmd

import (
	"slices"

	"github.com/spf13/pflag"
)

// variadicFlags lets a flag take all the arguments that follow it up to the next flag, as in the TypeScript
// parallel-cc. pflag gives a flag only its first value, and leaves the others among the positional arguments. So this
// type records the position of every flag among those arguments, and assigns them after the parse.
type variadicFlags struct{ occurrences []flagOccurrence }

// flagOccurrence is one flag on the command line.
type flagOccurrence struct {
	// values receives the flag's values. It is nil for a flag that is not variadic.
	values     *[]string
	firstValue string
	// position is the number of positional arguments before the flag.
	position int
}

// newVariadicFlags makes the flags that lists names variadic. Call it after all flags have been defined.
func newVariadicFlags(flags *pflag.FlagSet, lists map[string]*[]string) *variadicFlags {
	v := &variadicFlags{}
	flags.VisitAll(func(flag *pflag.Flag) {
		record := func(value string) {
			occurrence := flagOccurrence{values: lists[flag.Name], firstValue: value, position: flags.NArg()}
			v.occurrences = append(v.occurrences, occurrence)
		}
		flag.Value = observedValue{Value: flag.Value, onSet: record}
	})
	return v
}

// takeValues gives each variadic flag its values from the positional arguments, and returns the remaining arguments.
func (v *variadicFlags) takeValues(args []string) []string {
	remaining := slices.Clone(args[:v.position(0, args)])
	for i, occurrence := range v.occurrences {
		following := args[occurrence.position:v.position(i+1, args)]
		if occurrence.values == nil {
			remaining = append(remaining, following...)
			continue
		}
		*occurrence.values = slices.Concat(*occurrence.values, []string{occurrence.firstValue}, following)
	}
	return remaining
}

// position returns the position in args of the flag with the given index, or the end of args if there is no such flag.
func (v *variadicFlags) position(index int, args []string) int {
	if index < len(v.occurrences) {
		return v.occurrences[index].position
	}
	return len(args)
}

// observedValue is a flag's value that reports each text that it is set to.
type observedValue struct {
	pflag.Value
	onSet func(text string)
}

func (v observedValue) Set(text string) error {
	v.onSet(text)
	return v.Value.Set(text)
}
