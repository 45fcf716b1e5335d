package config

import (
	"strings"

	"github.com/spf13/viper"

	"parallel-cc/internal/hostenv"
)

// layer holds the values that one source gives, by Setting.Key. Only a list has more than one value.
type layer map[string][]Value

func (l layer) add(key, text string, origin Origin) {
	l[key] = append(l[key], Value{Text: text, Origin: origin})
}

// last returns the last value of a setting, and whether the layer has any.
func (l layer) last(key string) (Value, bool) {
	values := l[key]
	if len(values) == 0 {
		return Value{}, false
	}
	return values[len(values)-1], true
}

func defaultLayer(t *table) layer {
	defaults := layer{}
	for _, s := range t.rows {
		if s.Default != "" {
			defaults.add(s.Key, s.Default, Origin{Layer: Default})
		}
	}
	return defaults
}

// environmentLayer returns the values of the variables, and a warning for each variable that does not count.
func environmentLayer(t *table, env hostenv.Env) (layer, []string) {
	isSet := func(name string) bool { return strings.TrimSpace(env.Get(name)) != "" }
	variables := layer{}
	var warnings []string
	for _, s := range t.rows {
		for _, name := range s.Variables {
			if !isSet(name) {
				continue
			}
			if s.requiredVariable != "" && !isSet(s.requiredVariable) {
				warnings = append(warnings, name+" is ignored, because "+s.requiredVariable+" is not set")
			} else {
				variables.add(s.Key, env.Get(name), Origin{Layer: Environment, Name: name})
			}
			break
		}
	}
	return variables, warnings
}

// mergeLayers returns the values in effect, from layers that go from the lowest precedence to the highest.
// Viper chooses the value of each scalar setting. It is given whole Values, so the origin travels with the text.
// Lists are concatenated here, because viper would replace one layer's list with the next.
func mergeLayers(t *table, layers []layer) (layer, error) {
	// The keys are already flat, so viper must not treat their dots as nesting.
	scalars := viper.NewWithOptions(viper.KeyDelimiter("/"))
	merged := layer{}
	for _, source := range layers {
		overrides := map[string]any{}
		for _, s := range t.rows {
			v, ok := source.last(s.Key)
			switch {
			case !ok:
			case s.Kind == KindList:
				merged[s.Key] = append(merged[s.Key], source[s.Key]...)
			default:
				overrides[s.Key] = v
			}
		}
		if err := scalars.MergeConfigMap(overrides); err != nil {
			return nil, err
		}
	}
	for _, s := range t.rows {
		if v, ok := scalars.Get(s.Key).(Value); ok {
			merged[s.Key] = []Value{v}
		}
	}
	return merged, nil
}
