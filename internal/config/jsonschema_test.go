package config_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"parallel-cc/internal/config"
	"parallel-cc/internal/test/testrig"
)

// compileSchema also checks the schema against the schema of its dialect.
func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	text, err := realSchema().JSONSchema()
	testrig.Must(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	testrig.Must(t, err)
	const address = "urn:config"
	compiler := jsonschema.NewCompiler()
	testrig.Must(t, compiler.AddResource(address, document))
	schema, err := compiler.Compile(address)
	testrig.Must(t, err)
	return schema
}

// validate checks YAML as an editor does, with the types that YAML gives to values. JSON is valid YAML too.
func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	var document any
	testrig.Must(t, yaml.Unmarshal([]byte(text), &document))
	return schema.Validate(document)
}

// loads reports whether the loader accepts text as a project's file, once it is trusted.
func loads(t *testing.T, text string) bool {
	t.Helper()
	sources := given{project: text}.sources(t)
	if _, _, err := config.Trust(sources); err != nil {
		return false
	}
	_, err := config.Load(sources)
	return err == nil
}

// nested returns the YAML that gives a value to a dotted key.
func nested(key, value string) string {
	parts := strings.Split(key, ".")
	return "{" + strings.Join(parts, ": {") + ": " + value + strings.Repeat("}", len(parts))
}

func TestTheSchemaAcceptsValidFiles(t *testing.T) {
	t.Parallel()
	schema := compileSchema(t)
	for _, text := range []string{
		fixture(t, "config-v1.json"),
		fixture(t, "project-v1.yaml"),
		"# Nothing is set.",
		"sandbox:\n  # timeout: 5m\n",
		`{"$schema": "./parallel-cc.schema.json", "configVersion": 1}`,
		nested("providers.docker", "{image: 'golang:1', network: my-net, pull: never, previewUrlTemplate: 'http://x:{port}'}"),
		nested("providers.native.filesystem", "{allowRead: [~/data, /opt], denyRead: secrets}"),
		nested("sandbox", "{user: 1000, readOnly: true, tty: never, warm: 'off', allowHosts: ['@npm', '*.example.com:22']}"),
		nested("sandbox.env", "[A=1, TOKEN, 'B=two words', C=]"),
		nested("sandbox.env", "{CGO_ENABLED: 0, CI: true, Name: text, TOKEN: }"),
		nested("sandbox.labels", "{team: web}"),
		nested("sandbox.mounts", `['~/data:/data', './a:b:/c:ro', '/x:/y:rw', /data, '../lib:rw']`),
		nested("sandbox.publish", "[3000, '8080:80', '0:80', '127.0.0.1:81:80/tcp']"),
		nested("sandbox.uploadIgnorePatterns", "['*.log']"),
		nested("agent.args", "[--max-turns, 20]"),
		nested("budget", "{monthlyLimit: 50, perSessionDefault: 0, warningThresholds: [0.25, 1]}"),
		nested("budget.prices", "{my-model: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 4, cacheWrite1h: 6, fast: 2}}"),
		nested("budget.prices", "['my-model=input:3,output:15']"),
	} {
		testrig.Equal(t, "the loader accepts "+text, loads(t, text), true)
		if err := validate(t, schema, text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheSchemaRejectsTypicalMistakes(t *testing.T) {
	t.Parallel()
	schema := compileSchema(t)
	for _, text := range []string{
		"[]",
		"configVersion: 2",
		"defaultProvder: docker",
		"defaultProvider: dokcer",
		"image: alpine",
		"providers: docker",
		nested("providers.dokcer.image", "alpine"),
		nested("providers.docker.memory", "1g"),
		nested("providers.docker.image", "[alpine]"),
		nested("providers.docker.memoryLimit", "512"),
		nested("providers.kubernetes.network", "host"),
		nested("sandbox.image", "alpine"),
		nested("sandbox.readOnly", "maybe"),
		nested("sandbox.env", "[{A: 1}]"),
		nested("sandbox.env", "['A: 1']"),
		nested("sandbox.env", "{A: [1]}"),
		nested("sandbox.mounts", "['/data:data']"),
		nested("sandbox.mounts", "['/data:/data:z']"),
		nested("sandbox.publish", "[70000]"),
		nested("sandbox.publish", "[53/udp]"),
		nested("budget.warningThresholds", "[50, 80]"),
		nested("budget.prices", "{my-model: {input: 3}}"),
		nested("budget.prices", "{my-model: {input: 3, output: 15, cache: 1}}"),
	} {
		testrig.Equal(t, "the loader accepts "+text, loads(t, text), false)
		testrig.Equal(t, "the schema accepts "+text, validate(t, schema, text) == nil, false)
	}
}

// This catches a row whose Format is missing, or does not match its parser.
func TestTheSchemaAgreesWithTheLoaderOnQuantities(t *testing.T) {
	t.Parallel()
	schema := compileSchema(t)
	sources := given{}.sources(t)
	file := filepath.Join(sources.Checkout, ".parallel-cc.yaml")
	sources.IgnoreUntrusted = true // An untrusted file is still validated.
	accepts := func(key, value string) bool {
		testrig.Write(t, file, nested(key, value))
		_, err := config.Load(sources)
		return err == nil
	}
	quantities := []string{"64", "0.5", "2.5", "-1", "8g", "1.5GB", "4Gi", "512m", "90s", "1h30m", "unlimited", "off"}
	mistakes := []string{"lots", "10 minutes", "4 gigs", "$5", "1d"}
	for _, setting := range realSchema().Documentation() {
		isQuantity := (accepts(setting.Key, "64") || accepts(setting.Key, "8g")) && !accepts(setting.Key, "lots")
		if !isQuantity {
			continue
		}
		for _, value := range append(quantities, mistakes...) {
			err := validate(t, schema, nested(setting.Key, value))
			testrig.Equal(t, "the schema accepts "+nested(setting.Key, value), err == nil, accepts(setting.Key, value))
		}
	}
}

func TestTheSchemaAcceptsTheDefaultsAndWhatConfigSetWrites(t *testing.T) {
	t.Parallel()
	schema := compileSchema(t)
	defaults, err := json.Marshal(realSchema().Defaults().Tree())
	testrig.Must(t, err)
	testrig.Must(t, validate(t, schema, string(defaults)))

	sources := given{}.sources(t)
	for key, value := range map[string]string{
		"providers.docker.cpu-limit":   "unlimited",
		"providers.docker.pidsLimit":   "100",
		"providers.docker.memoryLimit": "8g",
		"sandbox.timeout":              "5",
		"sandbox.readOnly":             "yes",
		"sandbox.publish":              "3000",
		"sandbox.mounts":               "data:/data",
		"budget.warningThresholds":     "0.2,0.9",
		"budget.prices":                `{"my-model": {"input": 3, "output": 15}}`,
	} {
		_, err := config.Set(t.Context(), sources, key, []string{value})
		testrig.Must(t, err)
	}
	testrig.Must(t, validate(t, schema, testrig.Read(t, filepath.Join(sources.StateDir, "config.json"))))
}

func TestAFileMayNameItsSchema(t *testing.T) {
	t.Parallel()
	const reference = `"$schema": "./parallel-cc.schema.json"`
	sources := given{user: "{" + reference + "}", project: reference}.sources(t)
	loaded := mustLoad(t, sources) // This would fail if the project's file needed trust.
	testrig.Equal(t, "settings", loaded.Tree().String(), realSchema().Defaults().Tree().String())

	_, err := config.Set(t.Context(), sources, "sandbox.tty", []string{"never"})
	testrig.Must(t, err)
	_, err = config.Unset(t.Context(), sources, "sandbox")
	testrig.Must(t, err)
	testrig.Contains(t, testrig.Read(t, filepath.Join(sources.StateDir, "config.json")), reference)
}
