package config

import (
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
)

// kind is the shape of a setting in a file.
type kind int

const (
	text kind = iota
	number
	boolean
	// numbers is one value made of several: a list in a file, and commas elsewhere.
	numbers
	// list takes items from every layer. A file may give NAME=VALUE items as an object.
	list
)

// value is one setting as the user wrote it, or one item of a list.
type value struct {
	text   string
	origin Origin
}

// setting is one row of the table that flags, variables, files and the config
// command are all derived from.
type setting struct {
	key string
	// synonyms are other keys for it.
	synonyms []string
	kind     kind
	fallback string
	// variables are in falling order of precedence.
	variables []string
	// records lets an item of a list be an object in a file, read as NAME=KEY:VALUE,KEY:VALUE.
	records bool
	// partner is a variable without which these do not count.
	partner string

	flag, alias, short string
	usage              string
	choices            []string

	// widens reports whether a project's file needs trust for this value.
	widens func(text string) bool
	// lifts is widens for a value that needs trust only if it loosens what would hold without it.
	lifts func(override) bool
	apply func(c *Config, v value) error
}

func always(string) bool { return true }

func unless(harmless string) func(string) bool {
	return func(text string) bool { return !strings.EqualFold(text, harmless) }
}

// into makes an apply from a parser and the field that it fills.
func into[T any](parse func(value) (T, error), field func(*Config) *T) func(*Config, value) error {
	return func(c *Config, v value) (err error) {
		*field(c), err = parse(v)
		return err
	}
}

// onto is into for a list.
func onto[T any](parse func(value) (T, error), field func(*Config) *[]T) func(*Config, value) error {
	return func(c *Config, v value) error {
		item, err := parse(v)
		*field(c) = append(*field(c), item)
		return err
	}
}

func addHosts(field func(*Config) *allow.List) func(*Config, value) error {
	return func(c *Config, v value) error {
		rules, err := allow.Parse(v.text)
		*field(c) = append(*field(c), rules...)
		return err
	}
}

// choice is the parser of a setting with choices, which are checked beforehand.
//
//nolint:unparam // it has the shape of every parser
func choice[T ~string](v value) (T, error) { return T(strings.ToLower(v.text)), nil }

// settings returns the table. providers names the back ends.
func settings(providers []string) []setting {
	return slices.Concat(generalSettings(providers), dockerSettings(), kubernetesSettings(), nativeSettings(), e2bSettings(),
		sandboxSettings(), sessionSettings(), workspaceSettings(), agentSettings(), budgetSettings())
}

func generalSettings(providers []string) []setting {
	return []setting{{
		key: "defaultProvider", fallback: provider.Auto, variables: []string{"PARALLEL_CC_SANDBOX_PROVIDER"},
		flag: "provider", usage: "back end, by `name`", choices: append([]string{provider.Auto}, providers...), widens: always,
		apply: into(choice[string], func(c *Config) *string { return &c.Provider }),
	}, {
		key: "logLevel", fallback: "warn", variables: []string{"PARALLEL_CC_LOG_LEVEL"},
		choices: []string{"error", "warn", "info", "debug"},
		widens:  func(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "error") }, // it hides warnings
		apply:   into(choice[LogLevel], func(c *Config) *LogLevel { return &c.LogLevel }),
	}}
}

func dockerSettings() []setting {
	return []setting{{
		key: "providers.docker.image", fallback: provider.DefaultImage, variables: []string{"PARALLEL_CC_DOCKER_IMAGE"},
		flag: "image", alias: "docker-image", usage: "`image` to run in",
		apply: into(parseImage, func(c *Config) *string { return &c.Docker.Image }),
	}, {
		key: "providers.docker.baseImage", variables: []string{"PARALLEL_CC_DOCKER_BASE_IMAGE"}, widens: always,
		apply: into(parseImage, func(c *Config) *string { return &c.Docker.BaseImage }),
	}, {
		key: "providers.docker.pull", fallback: "missing", choices: []string{"missing", "always", "never"},
		flag: "pull", usage: "`when` to pull the image", lifts: liftsPullBan,
		apply: into(choice[provider.Pull], func(c *Config) *provider.Pull { return &c.Docker.Pull }),
	}, {
		key: "providers.docker.network", fallback: provider.NetworkNone, variables: []string{"PARALLEL_CC_DOCKER_NETWORK"},
		flag: "network", alias: "docker-network", usage: "none, bridge, host, or the `name` of a network", widens: unless(provider.NetworkNone),
		apply: into(parseNetwork, func(c *Config) *string { return &c.Docker.Network }),
	}, {
		key: "providers.docker.networkName", fallback: "parallel-cc", widens: always,
		variables: []string{"PARALLEL_CC_SANDBOX_DOCKER_NETWORK", "SANDBOX_DOCKER_NETWORK"},
		apply:     into(parseOwnNetwork, func(c *Config) *string { return &c.Docker.NetworkName }),
	}, {
		key: "providers.docker.labelPrefix", fallback: "parallel-cc", widens: always,
		apply: into(parseLabelPrefix, func(c *Config) *string { return &c.Docker.LabelPrefix }),
	}, {
		key: "providers.docker.memoryLimit", fallback: "4g", variables: []string{"PARALLEL_CC_DOCKER_MEMORY_LIMIT"},
		flag: "memory", alias: "docker-memory", usage: "memory limit, as a `size` such as 512m or 8g", lifts: liftsResourceLimit,
		apply: into(limit(parseMemory), func(c *Config) *provider.Limit[int64] { return &c.Docker.Limits.Memory }),
	}, {
		key: "providers.docker.cpuLimit", kind: number, fallback: "2", variables: []string{"PARALLEL_CC_DOCKER_CPU_LIMIT"},
		flag: "cpus", alias: "docker-cpus", usage: "`number` of CPUs, such as 0.5", lifts: liftsResourceLimit,
		apply: into(limit(parseCPUs), func(c *Config) *provider.Limit[float64] { return &c.Docker.Limits.CPUs }),
	}, {
		key: "providers.docker.pidsLimit", kind: number, fallback: "4096",
		flag: "pids", usage: "greatest `number` of processes and threads", lifts: liftsResourceLimit,
		apply: into(limit(parsePids), func(c *Config) *provider.Limit[int64] { return &c.Docker.Limits.Pids }),
	}, {
		key: "providers.docker.runtime", flag: "runtime", usage: "container runtime, by `name`, such as runsc", widens: always,
		apply: into(parseWord, func(c *Config) *string { return &c.Docker.Runtime }),
	}}
}

func sandboxSettings() []setting {
	return []setting{{
		key: "sandbox.timeout", variables: []string{"PARALLEL_CC_SANDBOX_TIMEOUT"}, lifts: liftsTimeout,
		flag: "timeout", usage: "end the command after a `duration` such as 90s or 2h; a bare number is minutes",
		apply: func(c *Config, v value) (err error) {
			c.Sandbox.Timeout, err = parseTimeout(v)
			c.Sandbox.TimeoutSet = true
			return err
		},
	}, {
		key: "sandbox.allowHosts", kind: list, variables: []string{"PARALLEL_CC_ALLOW_HOSTS"}, widens: always,
		flag: "allow-host", usage: "let the sandbox reach `HOST[:PORT]`, *.HOST, or one of " + strings.Join(allow.Presets(), " "),
		apply: addHosts(func(c *Config) *allow.List { return &c.Sandbox.AllowHosts }),
	}, {
		key: "sandbox.env", kind: list, flag: "env", short: "e", usage: "set a variable, or pass ours on: `NAME[=VALUE]`",
		widens: func(text string) bool { return !strings.Contains(text, "=") },
		apply:  onto(parseVariable, func(c *Config) *[]Variable { return &c.Sandbox.Env }),
	}, {
		key: "sandbox.mounts", kind: list, flag: "mount", usage: "show a host path inside, read-only unless :rw: `SRC:DST[:ro|rw]`", widens: always,
		apply: addMount,
	}, {
		key: "sandbox.labels", kind: list, flag: "label", usage: "label the sandbox: `KEY=VALUE`", widens: isControllersLabel,
		apply: onto(parseLabel, func(c *Config) *[]provider.Label { return &c.Sandbox.Labels }),
	}, {
		key: "sandbox.user", flag: "user", usage: "run as `NAME|UID[:GROUP]`, and not as yourself", widens: always,
		apply: into(parseUser, func(c *Config) *string { return &c.Sandbox.User }),
	}, {
		key: "sandbox.workdir", flag: "workdir", usage: "working `directory` inside; relative to the one that matches yours",
		apply: into(parseWorkdir, func(c *Config) *string { return &c.Sandbox.Workdir }),
	}, {
		key: "sandbox.tty", fallback: "auto", choices: []string{"auto", "always", "never"},
		flag: "tty", usage: "`when` the command gets a terminal",
		apply: into(choice[TTY], func(c *Config) *TTY { return &c.Sandbox.TTY }),
	}, {
		key: "sandbox.readOnly", kind: boolean, fallback: "false", widens: unless("true"),
		flag: "read-only", usage: "make the image's files read-only; the checkout, HOME and /tmp stay writable",
		apply: into(parseBool, func(c *Config) *bool { return &c.Sandbox.ReadOnly }),
	}, {
		key: "sandbox.noCache", kind: boolean, fallback: "false", widens: unless("true"),
		flag: "no-cache", usage: "start with empty build and package caches, and keep none",
		apply: into(parseBool, func(c *Config) *bool { return &c.Sandbox.NoCache }),
	}}
}

func sessionSettings() []setting {
	return []setting{{
		key: "sandbox.autoCleanup", kind: boolean, fallback: "true", variables: []string{"PARALLEL_CC_SANDBOX_AUTO_CLEANUP"}, widens: unless("true"),
		apply: into(parseBool, func(c *Config) *bool { return &c.Sandbox.AutoCleanup }),
	}, {
		key: "sandbox.warm", variables: []string{"PARALLEL_CC_WARM"}, widens: always,
		flag: "warm", usage: "keep a spare sandbox ready for the next run, for a `duration` such as 10m",
		apply: into(parseWarm, func(c *Config) *time.Duration { return &c.Sandbox.Warm }),
	}, {
		key: "sandbox.publish", kind: list, widens: always,
		flag: "publish", short: "p", usage: "forward a port of the sandbox to 127.0.0.1: `[HOSTPORT:]PORT`",
		apply: onto(func(v value) (forward.Rule, error) { return forward.Parse(v.text) }, func(c *Config) *[]forward.Rule { return &c.Sandbox.Publish }),
	}, {
		key: "previewUrlTemplate", synonyms: []string{"sandbox.previewUrlTemplate", "providers.docker.previewUrlTemplate"}, fallback: forward.DefaultURL, widens: always,
		apply: into(func(v value) (forward.URLPattern, error) { return forward.ParseURLPattern(v.text) }, func(c *Config) *forward.URLPattern { return &c.PreviewURL }),
	}, {
		key: "templates.registry", variables: []string{"PARALLEL_CC_SANDBOX_TEMPLATE_REGISTRY", "SANDBOX_TEMPLATE_REGISTRY"}, widens: always,
		apply: into(parseRegistry, func(c *Config) *string { return &c.Templates.Registry }),
	}, {
		key: "templates.repository", fallback: "parallel-cc-templates", widens: always,
		variables: []string{"PARALLEL_CC_SANDBOX_TEMPLATE_REPOSITORY", "SANDBOX_TEMPLATE_REPOSITORY"},
		apply:     into(parseWord, func(c *Config) *string { return &c.Templates.Repository }),
	}}
}

func workspaceSettings() []setting {
	return []setting{{
		key: "sandbox.workspace", fallback: "auto", choices: []string{"auto", "bind", "copy"}, widens: unless("copy"),
		flag: "workspace", usage: "`how` the sandbox gets the checkout; auto mounts it where the engine can",
		apply: into(choice[WorkspaceMode], func(c *Config) *WorkspaceMode { return &c.Sandbox.Workspace }),
	}, {
		key: "sandbox.hide", kind: list, flag: "hide", usage: "keep untracked files from the sandbox, by a path, or a `GLOB` as in .gitignore", widens: isNegated,
		apply: addPattern(func(c *Config) (patterns, typed *[]string) { return &c.Sandbox.Hide, &c.Sandbox.HideFlags }),
	}, {
		key: "sandbox.show", kind: list, flag: "show", usage: "let in files that would be left out, such as .env from a copy, by a path or a `GLOB`", widens: always,
		apply: addPattern(func(c *Config) (patterns, typed *[]string) { return &c.Sandbox.Show, &c.Sandbox.ShowFlags }),
	}, {
		key: "sandbox.gitUser", variables: []string{"PARALLEL_CC_GIT_USER"}, partner: "PARALLEL_CC_GIT_EMAIL", widens: always,
		flag: "git-user", usage: "`name` for commits; by default, the one that your git has",
		apply: into(parseIdentity, func(c *Config) *string { return &c.Sandbox.GitUser }),
	}, {
		key: "sandbox.gitEmail", variables: []string{"PARALLEL_CC_GIT_EMAIL"}, partner: "PARALLEL_CC_GIT_USER", widens: always,
		flag: "git-email", usage: "`address` for commits; by default, the one that your git has",
		apply: into(parseIdentity, func(c *Config) *string { return &c.Sandbox.GitEmail }),
	}, {
		key: "uploadIgnorePatterns", kind: list, widens: isNegated,
		synonyms: []string{"sandbox.uploadIgnorePatterns", "providers.docker.uploadIgnorePatterns", "providers.e2b.uploadIgnorePatterns"},
		apply:    onto(parseGlob, func(c *Config) *[]string { return &c.UploadIgnorePatterns }),
	}}
}

func isNegated(text string) bool { return strings.HasPrefix(text, "!") }

func agentSettings() []setting {
	return []setting{{
		key: "agent.model", variables: []string{"PARALLEL_CC_MODEL"},
		flag: "model", usage: "model for the agent, by `name`, such as sonnet",
		apply: into(parseWord, func(c *Config) *string { return &c.Agent.Model }),
	}, {
		key: "agent.authMethod", fallback: "api-key", choices: []string{"api-key", "oauth"}, widens: always,
		flag: "auth-method", usage: "`how` the agent's requests are paid for",
		apply: into(choice[AuthMethod], func(c *Config) *AuthMethod { return &c.Agent.AuthMethod }),
	}, {
		key: "agent.args", kind: list, flag: "agent-arg", usage: "further `argument` for Claude Code, with --prompt", lifts: liftsAgentArgs,
		apply: onto(func(v value) (string, error) { return v.text, nil }, func(c *Config) *[]string { return &c.Agent.Args }),
	}, {
		key: "agent.allowServerTools", kind: boolean, fallback: "false", widens: unless("false"),
		flag: "allow-server-tools", usage: "let the agent use web search and other tools that reach hosts from the API's side",
		apply: into(parseBool, func(c *Config) *bool { return &c.Agent.AllowServerTools }),
	}}
}

// budgetSettings, but for the prices, are those of the TypeScript parallel-cc, whose file we share.
func budgetSettings() []setting {
	return []setting{{
		key: "budget.monthlyLimit", kind: number, widens: always,
		apply: into(parseDollars, func(c *Config) *float64 { return &c.Budget.MonthlyLimit }),
	}, {
		key: "budget.perSessionDefault", kind: number, widens: always,
		flag: "budget", usage: "end the run once the agent has spent this many `USD`; 0 is no limit",
		apply: into(parseDollars, func(c *Config) *float64 { return &c.Budget.PerSessionDefault }),
	}, {
		key: "budget.warningThresholds", kind: numbers, fallback: "0.5,0.8", widens: always,
		apply: into(parseFractions, func(c *Config) *[]float64 { return &c.Budget.WarningThresholds }),
	}, {
		key: "budget.e2bHourlyRate", kind: number, fallback: "0.1", widens: always,
		apply: into(parseDollars, func(c *Config) *float64 { return &c.Budget.E2BHourlyRate }),
	}, {
		key: "budget.prices", kind: list, records: true, widens: always,
		apply: onto(func(v value) (budget.Price, error) { return budget.ParsePrice(v.text) }, func(c *Config) *[]budget.Price { return &c.Budget.Prices }),
	}}
}
