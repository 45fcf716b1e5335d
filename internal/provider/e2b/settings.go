package e2b

import (
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
)

// promptTimeout is the default timeout of a prompt. It is under an hour, because
// E2B's smallest plan deletes a sandbox, with its files, after an hour.
const promptTimeout = 55 * time.Minute

const (
	// defaultTemplate is E2B's own template for Claude Code.
	defaultTemplate = "claude"
	// formerTemplate is the name that E2B documented before. Stored templates may still have it as their e2bTemplate.
	formerTemplate = "anthropic-claude-code"
)

// settings holds the section providers.e2b, and the hourly rate.
type settings struct {
	// options holds the settings that configure the provider itself.
	options Options
	// These two settings describe a sandbox. Adjust moves them into config.Sandbox.
	template, network string
}

// Rows implements config.ProviderSettings.
func (s *settings) Rows(*config.Config) []config.Setting {
	return []config.Setting{{
		Key:        "providers.e2b.template",
		Default:    defaultTemplate,
		Variables:  []string{"E2B_TEMPLATE"},
		Flag:       "template",
		FlagAlias:  "e2b-template",
		Usage:      "`name` of the E2B template to use with --provider e2b",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.template, config.ParseWord),
		Doc: "The E2B template that the sandbox starts from. For `--prompt`, it must have the agent installed. The " +
			"`e2bTemplate` of `--use-template` takes precedence.",
	}, {
		Key:        "providers.e2b.network",
		Choices:    []string{provider.NetworkNone, provider.NetworkBridge},
		NeedsTrust: config.Unless(provider.NetworkNone),
		Binding:    config.BindChoice(&s.network),
		TrustWhen:  "unless it is `none`",
		Doc: "The sandbox's network. `none`, the default, blocks internet access, and `bridge` allows it. The " +
			"sandbox's ports are never public.",
	}, {
		Key:        "providers.e2b.gracePeriod",
		Default:    "10m",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.Grace, config.ParsePeriod),
		Format:     config.FormatPeriod,
		Doc: "How long E2B keeps a sandbox after it loses its connection to parallel-cc, so that the changes can be " +
			"recovered.",
	}, {
		Key:        "providers.e2b.keepFor",
		Default:    "55m",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.KeepFor, config.ParsePeriod),
		Format:     config.FormatPeriod,
		Doc:        "How long E2B keeps a kept sandbox after its last use.",
	}, {
		// The TypeScript parallel-cc, which shares the user's file, has this key in the budget section.
		Key:        "budget.e2bHourlyRate",
		After:      "budget.warningThresholds",
		Kind:       config.KindNumber,
		Default:    "0.1",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.options.HourlyRate, config.ParseDollars),
		Format:     config.FormatDollars,
		Doc:        "The price of one hour of an E2B sandbox. That cost counts toward the spending limits.",
	}}
}

// Adjust implements config.ProviderSettings. The template takes the place of the image, even of one
// that a variable names. No configured limit carries over, because the template fixes the memory and CPUs.
func (s *settings) Adjust(loaded *config.Loaded) config.Config {
	c := loaded.WithProviderValues(config.ProviderValues{Network: s.network})
	c.Sandbox.Image = s.template
	c.ImageFlag = "--template"
	c.Agent.Timeout = promptTimeout
	return c
}
