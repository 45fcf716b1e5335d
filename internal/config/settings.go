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
		Usage:      "`name` of the provider that creates the sandbox",
		NeedsTrust: Always,
		Binding:    BindChoice(&c.Provider),
	}, {
		Key:        "logLevel",
		Default:    "warn",
		Choices:    []string{"error", "warn", "info", "debug"},
		Variables:  []string{"PARALLEL_CC_LOG_LEVEL"},
		NeedsTrust: hidesWarnings,
		Binding:    BindChoice(&c.LogLevel),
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
	}, {
		Key:        "sandbox.allowHosts",
		Kind:       KindList,
		Variables:  []string{"PARALLEL_CC_ALLOW_HOSTS"},
		Flag:       "allow-host",
		Usage:      "allow connections to `HOST[:PORT]`, *.HOST, or a preset: " + strings.Join(allow.Presets(), ", "),
		NeedsTrust: Always,
		Binding:    BindHosts(&s.AllowHosts),
	}, {
		Key:        "sandbox.env",
		Kind:       KindList,
		Flag:       envFlag,
		shorthand:  "e",
		Usage:      "set the environment variable `NAME[=VALUE]`; with no value, pass it through from the host",
		NeedsTrust: passesHostVariable,
		Binding:    BindFunc(parseVariable, func(v Variable) { s.Env = append(s.Env, v) }),
	}, {
		Key:            "sandbox.mounts",
		Kind:           KindList,
		Flag:           "mount",
		Usage:          "mount a host path in the sandbox, as `SRC:DST[:ro|rw]`; read-only by default",
		NeedsTrust:     Always,
		Binding:        bindMounts(&s.Mounts, env),
		rewriteForFile: func(v Value) (string, error) { return withAbsoluteSource(env, v) },
	}, {
		Key:        "sandbox.labels",
		Kind:       KindList,
		Flag:       "label",
		Usage:      "add the label `KEY=VALUE` to the sandbox",
		NeedsTrust: hasLabelDomain,
		Binding:    BindList(&s.Labels, parseLabel),
	}}
}

func commandSettings(s *Sandbox) []Setting {
	return []Setting{{
		Key:        "sandbox.user",
		Flag:       "user",
		Usage:      "run as the user `NAME|UID[:GROUP]` instead of as yourself",
		NeedsTrust: Always,
		Binding:    Bind(&s.User, parseUser),
	}, {
		Key:     "sandbox.workdir",
		Flag:    "workdir",
		Usage:   "working `directory` in the sandbox, absolute or relative to your current one",
		Binding: Bind(&s.Workdir, parseWorkdir),
	}, {
		Key:     "sandbox.tty",
		Default: "auto",
		Choices: []string{"auto", "always", "never"},
		Flag:    "tty",
		Usage:   "`when` to give the command a terminal",
		Binding: BindChoice(&s.TTY),
	}, {
		Key:        "sandbox.readOnly",
		Kind:       KindBoolean,
		Default:    "false",
		Flag:       "read-only",
		Usage:      "make the image's files read-only; the checkout, HOME and /tmp stay writable",
		NeedsTrust: Unless("true"),
		Binding:    Bind(&s.ReadOnly, parseBool),
	}, {
		Key:        "sandbox.noCache",
		Kind:       KindBoolean,
		Default:    "false",
		Flag:       "no-cache",
		Usage:      "start with empty build and package caches, and do not save them",
		NeedsTrust: Unless("true"),
		Binding:    Bind(&s.NoCache, parseBool),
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
	}, {
		Key:        "sandbox.warm",
		Variables:  []string{"PARALLEL_CC_WARM"},
		Flag:       "warm",
		Usage:      "keep a warm sandbox ready for the next run for this `duration`, such as 10m",
		NeedsTrust: Always,
		Binding:    Bind(&c.Sandbox.Warm, parseWarm),
	}, {
		Key:        "sandbox.publish",
		Kind:       KindList,
		Flag:       "publish",
		shorthand:  "p",
		Usage:      "forward a sandbox port to 127.0.0.1 on the host, as `[HOSTPORT:]PORT`",
		NeedsTrust: Always,
		Binding:    BindList(&c.Sandbox.Publish, forward.Parse),
	}, {
		Key:        "previewUrlTemplate",
		otherKeys:  []string{"sandbox.previewUrlTemplate"},
		Default:    forward.DefaultURL,
		NeedsTrust: Always,
		Binding:    Bind(&c.PreviewURL, forward.ParseURLPattern),
	}, {
		Key:        "templates.registry",
		Variables:  []string{"PARALLEL_CC_SANDBOX_TEMPLATE_REGISTRY", "SANDBOX_TEMPLATE_REGISTRY"},
		NeedsTrust: Always,
		Binding:    Bind(&c.Templates.Registry, parseRegistry),
	}, {
		Key:        "templates.repository",
		Default:    "parallel-cc-templates",
		Variables:  []string{"PARALLEL_CC_SANDBOX_TEMPLATE_REPOSITORY", "SANDBOX_TEMPLATE_REPOSITORY"},
		NeedsTrust: Always,
		Binding:    Bind(&c.Templates.Repository, ParseWord),
	}}
}

func workspaceSettings(c *Config, env hostenv.Env) []Setting {
	s := &c.Sandbox
	return []Setting{{
		Key:        "sandbox.workspace",
		Default:    "auto",
		Choices:    []string{"auto", "bind", "copy"},
		Flag:       "workspace",
		Usage:      "`mode` that says whether the checkout is mounted or copied",
		NeedsTrust: Unless("copy"),
		Binding:    BindChoice(&s.Workspace),
	}, {
		Key:        "sandbox.hide",
		Kind:       KindList,
		Flag:       "hide",
		Usage:      "hide the untracked files that match this path or .gitignore `pattern`",
		NeedsTrust: negatesPattern,
		Binding:    bindPatterns(&s.Hide, &s.HideFlags, env),
	}, {
		Key:        "sandbox.show",
		Kind:       KindList,
		Flag:       "show",
		Usage:      "include hidden, secret or ignored files that match this path or `pattern`",
		NeedsTrust: Always,
		Binding:    bindPatterns(&s.Show, &s.ShowFlags, env),
	}, {
		Key:              "sandbox.gitUser",
		Variables:        []string{"PARALLEL_CC_GIT_USER"},
		requiredVariable: "PARALLEL_CC_GIT_EMAIL",
		Flag:             "git-user",
		Usage:            "author `name` for commits (default: git's user.name)",
		NeedsTrust:       Always,
		Binding:          Bind(&s.GitUser, parseGitIdentity),
	}, {
		Key:              "sandbox.gitEmail",
		Variables:        []string{"PARALLEL_CC_GIT_EMAIL"},
		requiredVariable: "PARALLEL_CC_GIT_USER",
		Flag:             "git-email",
		Usage:            "author `email` for commits (default: git's user.email)",
		NeedsTrust:       Always,
		Binding:          Bind(&s.GitEmail, parseGitIdentity),
	}, {
		Key:        "uploadIgnorePatterns",
		otherKeys:  []string{"sandbox.uploadIgnorePatterns"},
		Kind:       KindList,
		NeedsTrust: negatesPattern,
		Binding:    BindList(&c.UploadIgnorePatterns, parseGlob),
	}}
}

func agentSettings(a *Agent, agentName string) []Setting {
	return []Setting{{
		Key:       "agent.model",
		Variables: []string{"PARALLEL_CC_MODEL"},
		Flag:      "model",
		Usage:     "`name` of the model for the agent, such as sonnet",
		Binding:   Bind(&a.Model, ParseWord),
	}, {
		Key:        "agent.authMethod",
		Default:    "api-key",
		Choices:    []string{"api-key", "oauth"},
		Flag:       "auth-method",
		Usage:      "authentication `method` for the model's API",
		NeedsTrust: Always,
		Binding:    BindChoice(&a.AuthMethod),
	}, {
		Key:        "agent.args",
		Kind:       KindList,
		Flag:       "agent-arg",
		Usage:      "pass this extra `argument` to " + agentName + "; needs --prompt",
		NeedsTrust: mayOverrideAgentArgs,
		Binding:    BindList(&a.Args, func(text string) (string, error) { return text, nil }),
	}, {
		Key:        "agent.allowServerTools",
		Kind:       KindBoolean,
		Default:    "false",
		Flag:       "allow-server-tools",
		Usage:      "let the agent use tools that run on the API's servers, such as web search",
		NeedsTrust: Unless("false"),
		Binding:    Bind(&a.AllowServerTools, parseBool),
	}}
}

// budgetSettings uses the keys of the TypeScript parallel-cc, which shares the user's file. Only budget.prices is new.
func budgetSettings(b *Budget) []Setting {
	return []Setting{{
		Key:        "budget.monthlyLimit",
		Kind:       KindNumber,
		NeedsTrust: Always,
		Binding:    Bind(&b.MonthlyLimit, ParseDollars),
	}, {
		Key:        "budget.perSessionDefault",
		Kind:       KindNumber,
		Flag:       "budget",
		Usage:      "stop the run once it has spent this many `USD`; 0 means no limit",
		NeedsTrust: Always,
		Binding:    Bind(&b.PerSessionDefault, ParseDollars),
	}, {
		Key:        "budget.warningThresholds",
		Kind:       KindNumbers,
		Default:    "0.5,0.8",
		NeedsTrust: Always,
		Binding:    Bind(&b.WarningThresholds, parseFractions),
	}, {
		Key:           "budget.prices",
		Kind:          KindList,
		allowsRecords: true,
		NeedsTrust:    Always,
		Binding:       BindList(&b.Prices, pricing.Parse),
	}}
}
