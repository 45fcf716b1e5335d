package config

import (
	"strings"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker/pricing"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// This file holds the general rows of the settings table.

func globalSettings(c *Config, providerNames []string) []Setting {
	return []Setting{{
		Key:        "defaultProvider",
		Default:    provider.Auto,
		Choices:    append([]string{provider.Auto}, providerNames...),
		Variables:  []string{"PARALLEL_CC_SANDBOX_PROVIDER"},
		Flag:       "provider",
		Usage:      "`name` of the sandbox provider",
		NeedsTrust: Always,
		Binding:    BindChoice(&c.Provider),
		Doc: "The provider that creates sandboxes. `auto` chooses `docker` if a container engine or an image is " +
			"configured, or an engine's socket exists; otherwise `native` if bubblewrap is installed; otherwise " +
			"`e2b` if `E2B_API_KEY` is set. It never chooses `kubernetes`.",
	}, {
		Key:        "logLevel",
		Default:    "warn",
		Choices:    []string{"error", "warn", "info", "debug"},
		Variables:  []string{"PARALLEL_CC_LOG_LEVEL"},
		NeedsTrust: hidesWarnings,
		Binding:    BindChoice(&c.LogLevel),
		TrustWhen:  "if it is `error`",
		Doc: "Which of its own messages parallel-cc prints. `error` is like `--quiet`, and `debug` is like " +
			"`--verbose`. `info` prints the same as `warn`.",
	}}
}

func sandboxSettings(s *Sandbox, env hostenv.Env) []Setting {
	return []Setting{{
		Key:        "sandbox.timeout",
		Variables:  []string{"PARALLEL_CC_SANDBOX_TIMEOUT"},
		Flag:       "timeout",
		Usage:      "stop the command after this `duration`, such as 90s or 2h; a plain number is minutes",
		NeedsTrust: raisesTimeout,
		Binding: BindFunc(parseTimeout, func(timeout time.Duration) {
			s.Timeout = timeout
			s.TimeoutSet = true
		}),
		Format: formatTimeout,
		TrustWhen: "if it allows more time than your config file does; for a prompt, also if your config file has no " +
			"timeout and it allows more than an hour",
		Doc: "How long the command may run. It then gets SIGTERM, and is killed after 10 seconds. By default a " +
			"command has no timeout, and a prompt has one hour, or 55 minutes on E2B. In the environment variable, " +
			"a plain number is seconds instead of minutes.",
	}, {
		Key:        "sandbox.allowHosts",
		Kind:       KindList,
		Variables:  []string{"PARALLEL_CC_ALLOW_HOSTS"},
		Flag:       "allow-host",
		Usage:      "allow connections to `HOST[:PORT]`, *.HOST, or a preset: " + strings.Join(allow.Presets(), ", "),
		NeedsTrust: Always,
		Binding:    BindHosts(&s.AllowHosts),
		Doc: "The hosts that the sandbox may connect to, through a proxy on the host. An item is a name, `*.NAME`, " +
			"`*`, an IP address, a range such as `10.1.0.0/16`, or a preset such as `@npm`. Add `:PORT` or `:*` " +
			"for ports other than 80 and 443. `localhost:5432=18432` connects the sandbox's port 5432 to the " +
			"host's port 18432. An item can hold several of these, separated by commas.",
	}, {
		Key:        "sandbox.env",
		Kind:       KindList,
		Flag:       envFlag,
		shorthand:  "e",
		Usage:      "set the environment variable `NAME[=VALUE]`; NAME alone, or FOO_*, passes it from the host",
		NeedsTrust: passesHostVariable,
		Binding:    BindFunc(parseVariable, func(v Variable) { s.Env = append(s.Env, v) }),
		Format:     formatPair,
		TrustWhen:  "if an item is a name without a value, or a pattern",
		Doc: "Environment variables for the command. A name without a value passes the host's value through, which " +
			"also keeps the value out of `ps`. A pattern with `*` or `?` passes all the matching variables, " +
			"except for the credentials that parallel-cc keeps on the host. Names keep their letter case.",
	}, {
		Key:            "sandbox.mounts",
		Kind:           KindList,
		Flag:           "mount",
		Usage:          "mount a host path in the sandbox, as `SRC[:DST][:ro|rw]`; read-only by default",
		NeedsTrust:     Always,
		Binding:        bindMounts(&s.Mounts, env),
		rewriteForFile: func(v Value) (string, error) { return withAbsoluteSource(env, v) },
		Format:         formatMount,
		Doc: "Host paths to mount in the sandbox. A mount is read-only unless it ends in `:rw`. SRC must exist, and " +
			"DST must be an absolute path. Without DST, the path is mounted at its host path, and the command runs " +
			"at the checkout's. In a config file, a relative SRC starts at the directory of that file.",
	}, {
		Key:        "sandbox.labels",
		Kind:       KindList,
		Flag:       "label",
		Usage:      "add the label `KEY=VALUE` to the sandbox",
		NeedsTrust: hasLabelDomain,
		Binding:    BindList(&s.Labels, parseLabel),
		Format:     formatPair,
		TrustWhen:  "if a label's name contains `/`",
		Doc:        "Labels for the sandbox, which `sandbox list --label` can filter by.",
	}}
}

func commandSettings(s *Sandbox) []Setting {
	return []Setting{{
		Key:        "sandbox.user",
		Flag:       "user",
		Usage:      "run as the user `NAME|UID[:GROUP]` instead of as yourself",
		NeedsTrust: Always,
		Binding:    Bind(&s.User, parseUser),
		Doc: "The user that runs the command, as `NAME`, `UID`, `NAME:GROUP` or `UID:GID`. By default, it is you; " +
			"on Kubernetes it is usually 1000, and on E2B `user`. Kubernetes accepts only numbers, and E2B only " +
			"a name. Another user gets no saved cache, and git is read-only for it unless the checkout is copied.",
	}, {
		Key:     "sandbox.workdir",
		Flag:    "workdir",
		Usage:   "working `directory` in the sandbox, absolute or relative to your current one",
		Binding: Bind(&s.Workdir, parseWorkdir),
		Doc: "The command's working directory, which must exist. By default, it is the directory of the " +
			"workspace that matches your current directory. A relative path starts there.",
	}, {
		Key:     "sandbox.tty",
		Default: "auto",
		Choices: []string{"auto", "always", "never"},
		Flag:    "tty",
		Usage:   "`when` to give the command a terminal",
		Binding: BindChoice(&s.TTY),
		Doc: "When the command gets a terminal. With `auto`, it gets one if stdin and stdout are both terminals, " +
			"except under make.",
	}, {
		Key:        "sandbox.readOnly",
		Kind:       KindBoolean,
		Default:    "false",
		Flag:       "read-only",
		Usage:      "make the image's files read-only; the checkout, HOME and /tmp stay writable",
		NeedsTrust: Unless("true"),
		Binding:    Bind(&s.ReadOnly, parseBool),
		TrustWhen:  "unless it is `true`",
		Doc:        "Whether the image's files are read-only. The checkout, `HOME` and `/tmp` stay writable.",
	}, {
		Key:     "sandbox.shmSize",
		Flag:    "shm-size",
		Usage:   "`size` of /dev/shm, such as 2g (default: the memory limit)",
		Binding: Bind(&s.ShmSize, parseShmSize),
		Format:  formatShmSize,
		Doc: "The size of `/dev/shm`, whose files count toward the memory limit. By default, it is that limit, or " +
			"half of it on Kubernetes. The `e2b` provider does not support this.",
	}, {
		Key:        "sandbox.noCache",
		Kind:       KindBoolean,
		Default:    "false",
		Flag:       "no-cache",
		Usage:      "start with empty build and package caches, and do not save them",
		NeedsTrust: Unless("true"),
		Binding:    Bind(&s.NoCache, parseBool),
		TrustWhen:  "unless it is `true`",
		Doc: "Whether `~/.cache` in the sandbox starts empty and is discarded afterwards. Otherwise it is saved " +
			"between runs in the same repository.",
	}}
}

func sessionSettings(c *Config) []Setting {
	return []Setting{{
		Key:        "sandbox.autoCleanup",
		Kind:       KindBoolean,
		Default:    "true",
		Variables:  []string{"PARALLEL_CC_SANDBOX_AUTO_CLEANUP"},
		NeedsTrust: Unless("true"),
		Binding:    Bind(&c.Sandbox.AutoCleanup, parseBool),
		TrustWhen:  "unless it is `true`",
		Doc:        "Whether a sandbox is removed when its command ends. `false` makes `--keep` the default.",
	}, {
		Key:        "sandbox.warm",
		Variables:  []string{"PARALLEL_CC_WARM"},
		Flag:       "warm",
		Usage:      "keep a warm sandbox ready for the next run for this `duration`, such as 10m",
		NeedsTrust: Always,
		Binding:    Bind(&c.Sandbox.Warm, parseWarm),
		Format:     formatWarm,
		Doc: "How long to keep a warm sandbox ready after a run, so that the next run starts faster. By default, " +
			"there is none. Only the `docker` provider supports this, and not with `--keep`, `--detach`, " +
			"`--container`, `--multi` or `--pull always`. In those cases the flag is an error, and the setting is " +
			"ignored.",
	}, {
		Key:        "sandbox.publish",
		Kind:       KindList,
		Flag:       "publish",
		shorthand:  "p",
		Usage:      "forward a sandbox port to 127.0.0.1 on the host, as `[HOSTPORT:]PORT`",
		NeedsTrust: Always,
		Binding:    BindList(&c.Sandbox.Publish, forward.Parse),
		Format:     formatPort,
		Doc: "TCP ports of the sandbox to forward to 127.0.0.1 on the host. Without HOSTPORT, the host uses the " +
			"same number if it is free, and otherwise any free port. A HOSTPORT of 0 always means any free port.",
	}, {
		Key:        "previewUrlTemplate",
		otherKeys:  []string{"sandbox.previewUrlTemplate"},
		Default:    forward.DefaultURL,
		NeedsTrust: Always,
		Binding:    Bind(&c.PreviewURL, forward.ParseURLPattern),
		Doc: "The URL that is printed for a forwarded port. It can contain `{port}` or `{hostPort}`, " +
			"`{sandboxPort}`, `{host}`, `{id}` and `{name}`.",
	}, {
		Key:        "templates.registry",
		Variables:  []string{"PARALLEL_CC_SANDBOX_TEMPLATE_REGISTRY", "SANDBOX_TEMPLATE_REGISTRY"},
		NeedsTrust: Always,
		Binding:    Bind(&c.Templates.Registry, parseRegistry),
		Doc: "The container registry for `templates publish` and `templates fetch`, as `HOST[:PORT][/PATH]`, such " +
			"as `ghcr.io/team`.",
	}, {
		Key:        "templates.repository",
		Default:    "parallel-cc-templates",
		Variables:  []string{"PARALLEL_CC_SANDBOX_TEMPLATE_REPOSITORY", "SANDBOX_TEMPLATE_REPOSITORY"},
		NeedsTrust: Always,
		Binding:    Bind(&c.Templates.Repository, ParseWord),
		Doc:        "The repository in `templates.registry` that holds the templates. Each template is a tag.",
	}}
}

func workspaceSettings(c *Config, env hostenv.Env) []Setting {
	s := &c.Sandbox
	return []Setting{{
		Key:        "sandbox.workspace",
		Default:    "auto",
		Choices:    []string{"auto", "bind", "copy"},
		Flag:       "workspace",
		Usage:      "`how` to give the checkout to the sandbox",
		NeedsTrust: Unless("copy"),
		Binding:    BindChoice(&s.Workspace),
		TrustWhen:  "unless it is `copy`",
		Doc: "How the sandbox gets the checkout. `bind` mounts it, so changes appear at once. `copy` uploads it, " +
			"and applies the changes when the command ends. `auto` mounts it if the provider can see the host's " +
			"files, and otherwise copies it.",
	}, {
		Key:     "sandbox.workspacePath",
		Default: string(WorkspacePathDefault),
		Choices: []string{string(WorkspacePathDefault), string(WorkspacePathHost)},
		Flag:    "workspace-path",
		Usage:   "`where` the command sees the checkout",
		Binding: BindChoice(&s.WorkspacePath),
		Doc: "The path at which the command runs: `/workspace`, or with `host`, the checkout's path on the host. " +
			"The other path leads to the same files. A mount without a destination implies `host`.",
	}, {
		Key:        "sandbox.hide",
		Kind:       KindList,
		Flag:       "hide",
		Usage:      "hide the untracked files that match this path or .gitignore `pattern`",
		NeedsTrust: negatesPattern,
		Binding:    bindPatterns(&s.Hide, &s.HideFlags, env),
		TrustWhen:  "if a pattern starts with `!`",
		Doc: "Untracked files to hide from the sandbox, as `.gitignore` patterns that start at the top of the " +
			"checkout. The flag also accepts a path. Tracked files cannot be hidden.",
	}, {
		Key:        "sandbox.show",
		Kind:       KindList,
		Flag:       "show",
		Usage:      "include hidden, secret or ignored files that match this path or `pattern`",
		NeedsTrust: Always,
		Binding:    bindPatterns(&s.Show, &s.ShowFlags, env),
		Doc: "Files that the sandbox gets although they would be hidden or left out of a copy, such as secret files " +
			"and files that git ignores. The syntax is that of `sandbox.hide`.",
	}, {
		Key:              "sandbox.gitUser",
		Variables:        []string{"PARALLEL_CC_GIT_USER"},
		requiredVariable: "PARALLEL_CC_GIT_EMAIL",
		Flag:             "git-user",
		Usage:            "author `name` for commits (default: git's user.name)",
		NeedsTrust:       Always,
		Binding:          Bind(&s.GitUser, parseGitIdentity),
		Doc: "The name on commits that are made in the sandbox. By default, it is git's `user.name`. The " +
			"environment variable applies only if `PARALLEL_CC_GIT_EMAIL` is set too.",
	}, {
		Key:              "sandbox.gitEmail",
		Variables:        []string{"PARALLEL_CC_GIT_EMAIL"},
		requiredVariable: "PARALLEL_CC_GIT_USER",
		Flag:             "git-email",
		Usage:            "author `email` for commits (default: git's user.email)",
		NeedsTrust:       Always,
		Binding:          Bind(&s.GitEmail, parseGitIdentity),
		Doc: "The email address on commits that are made in the sandbox. By default, it is git's `user.email`. The " +
			"environment variable applies only if `PARALLEL_CC_GIT_USER` is set too.",
	}, {
		Key:        "uploadIgnorePatterns",
		otherKeys:  []string{"sandbox.uploadIgnorePatterns"},
		Kind:       KindList,
		NeedsTrust: negatesPattern,
		Binding:    BindList(&c.UploadIgnorePatterns, parseGlob),
		TrustWhen:  "if a pattern starts with `!`",
		Doc:        "Files to leave out when the checkout is copied to a sandbox, as `.gitignore` patterns.",
	}}
}

func agentSettings(a *Agent, agentName string, env hostenv.Env) []Setting {
	return []Setting{{
		Key:       "agent.model",
		Variables: []string{"PARALLEL_CC_MODEL"},
		Flag:      "model",
		Usage:     "`name` of the model for the agent, such as sonnet",
		Binding:   Bind(&a.Model, ParseWord),
		Doc:       "The model that the agent uses, such as `sonnet`. By default, the agent chooses.",
	}, {
		Key:        "agent.authMethod",
		Default:    "api-key",
		Choices:    []string{"api-key", "oauth"},
		Flag:       "auth-method",
		Usage:      "authentication `method` for the model's API",
		NeedsTrust: Always,
		Binding:    bindAuthMethod(&a.AuthMethod, env),
		Doc: "Which credential is used for the model's API. `api-key` uses `ANTHROPIC_AUTH_TOKEN`, or else " +
			"`ANTHROPIC_API_KEY`. `oauth` uses `CLAUDE_CODE_OAUTH_TOKEN`, or else the agent's login on the host. " +
			"If this is not set, and `CLAUDE_CODE_OAUTH_TOKEN` is the only one of those variables, `oauth` is used.",
	}, {
		Key:        "agent.args",
		Kind:       KindList,
		Flag:       "agent-arg",
		Usage:      "pass this extra `argument` to " + agentName + "; needs --prompt",
		NeedsTrust: mayOverrideAgentArgs,
		Binding:    BindList(&a.Args, func(text string) (string, error) { return text, nil }),
		TrustWhen:  "if your config file also sets `agent.args`",
		Doc:        "Extra arguments for the agent when it runs a prompt, such as `--max-turns=20`.",
	}, {
		Key:        "agent.allowServerTools",
		Kind:       KindBoolean,
		Default:    "false",
		Flag:       "allow-server-tools",
		Usage:      "let the agent use tools that run on the API's servers, such as web search",
		NeedsTrust: Unless("false"),
		Binding:    Bind(&a.AllowServerTools, parseBool),
		TrustWhen:  "unless it is `false`",
		Doc: "Whether the agent may use features that make the API's servers reach other hosts: web search, web " +
			"fetch, code execution, remote MCP servers, and images or documents by URL or file ID. The allowlist " +
			"does not apply to those.",
	}}
}

// budgetSettings uses the keys of the TypeScript parallel-cc, which shares the user's file. Only budget.prices is new.
func budgetSettings(b *Budget) []Setting {
	return []Setting{{
		Key:        "budget.monthlyLimit",
		Kind:       KindNumber,
		NeedsTrust: Always,
		Binding:    Bind(&b.MonthlyLimit, ParseDollars),
		Format:     FormatDollars,
		Doc: "The most that all runs together may spend in a calendar month, in UTC. By default, or with 0, there " +
			"is no limit.",
	}, {
		Key:        "budget.perSessionDefault",
		Kind:       KindNumber,
		Flag:       "budget",
		Usage:      "spending limit for the run, in `USD`; 0 means no limit",
		NeedsTrust: Always,
		Binding:    Bind(&b.PerSessionDefault, ParseDollars),
		Format:     FormatDollars,
		Doc: "The most that one run, or one task of a batch, may spend. By default, or with 0, there is no limit. " +
			"Requests that have already started still finish, so a run can exceed its limit by their cost.",
	}, {
		Key:        "budget.warningThresholds",
		Kind:       KindNumbers,
		Default:    "0.5,0.8",
		NeedsTrust: Always,
		Binding:    Bind(&b.WarningThresholds, parseFractions),
		Format:     formatFraction,
		Doc:        "The fractions of a spending limit at which a warning is printed.",
	}, {
		Key:           "budget.prices",
		Kind:          KindList,
		allowsRecords: true,
		NeedsTrust:    Always,
		Binding:       BindList(&b.Prices, pricing.Parse),
		Format:        formatPrice,
		Doc: "Prices of models, in US dollars per million tokens, which add to or replace the built-in list prices. " +
			"`input` and `output` are required. `cacheRead`, `cacheWrite` and `cacheWrite1h` default to 0.1, 1.25 " +
			"and 2 times `input`. `fast` is the factor for fast mode, and defaults to 2.",
	}}
}
