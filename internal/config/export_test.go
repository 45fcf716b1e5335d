package config

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// This file gives package config_test access to internals. Those tests cannot
// be in this package, because they import the providers, which import it.

func TrustRecordPath(sources Sources) string { return trustRecordPath(sources) }

func KeysWithoutTrustRule(schema Schema) []string {
	var keys []string
	for _, s := range schema.describe().rows {
		if s.NeedsTrust == nil {
			keys = append(keys, s.Key)
		}
	}
	return keys
}

// KeysWithWrongTrustText returns the settings whose TrustWhen does not fit their rule. A rule other than Always needs
// that text, and no other setting may have it.
func KeysWithWrongTrustText(schema Schema) []string {
	var keys []string
	for _, s := range schema.describe().rows {
		isAlways := reflect.ValueOf(s.NeedsTrust).Pointer() == reflect.ValueOf(Always).Pointer()
		isConditional := s.NeedsTrust != nil && !isAlways
		if isConditional != (s.TrustWhen != "") {
			keys = append(keys, s.Key)
		}
	}
	return keys
}

// CheckRewrite reports whether text is a valid user's file. If it is,
// CheckRewrite checks that the file means the same after `config set` has rewritten it.
func CheckRewrite(t *testing.T, schema Schema, name, text string) bool {
	t.Helper()
	table := schema.describe()
	original := newFile(Origin{Layer: UserFile, Name: name})
	if original.parse(text) != nil {
		return false
	}
	want, err := original.settings(table)
	if err != nil {
		return false
	}

	rewritten := newFile(original.origin)
	rewritten.root, err = parseJSON(original.root.String())
	testrig.Must(t, err)
	testrig.Equal(t, "the rewrite", rewritten.root.String(), original.root.String())
	got, err := rewritten.settings(table)
	testrig.Must(t, err)
	testrig.Equal(t, "the same settings", reflect.DeepEqual(got.values, want.values), true)

	var before, after any
	if filepath.Ext(name) == ".json" && json.Unmarshal([]byte(text), &before) == nil && before != nil {
		testrig.Must(t, json.Unmarshal([]byte(rewritten.root.String()), &after))
		testrig.Equal(t, "the same to another parser", reflect.DeepEqual(after, before), true)
	}
	return true
}
