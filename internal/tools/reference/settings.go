package main

import (
	_ "embed"
	"slices"
	"strings"

	"parallel-cc/internal/config"
)

//go:embed text/settings_introduction.md
var settingsIntroduction string

//go:embed text/other_variables.md
var otherVariables string

// settingsSection is a heading on the page, with the settings below it.
type settingsSection struct {
	title    string
	settings []config.Documentation
}

// renderSettings returns the page that has an index of the settings, and a heading for each.
func renderSettings(settings []config.Documentation) string {
	p := newPage("Settings reference")
	p.addFile(settingsIntroduction)
	sections := groupSettings(settings)
	addIndex(p, sections)
	for _, section := range sections {
		p.add("## " + section.title)
		for _, setting := range section.settings {
			addSetting(p, setting)
		}
	}
	p.addFile(otherVariables)
	return p.String()
}

// groupSettings sorts the settings into sections. The providers' sections come last.
func groupSettings(settings []config.Documentation) []settingsSection {
	sections := []settingsSection{{title: generalTitle}}
	isGeneral := func(setting config.Documentation) bool { return setting.Provider == "" }
	isOfProvider := func(setting config.Documentation) bool { return setting.Provider != "" }
	general := slices.DeleteFunc(slices.Clone(settings), isOfProvider)
	ofProviders := slices.DeleteFunc(slices.Clone(settings), isGeneral)
	for _, setting := range slices.Concat(general, ofProviders) {
		title := sectionTitle(setting)
		i := slices.IndexFunc(sections, func(section settingsSection) bool { return section.title == title })
		if i < 0 {
			i = len(sections)
			sections = append(sections, settingsSection{title: title})
		}
		sections[i].settings = append(sections[i].settings, setting)
	}
	return sections
}

const generalTitle = "General settings"

func sectionTitle(setting config.Documentation) string {
	if setting.Provider != "" {
		return "Settings of the " + setting.Provider + " provider"
	}
	section, _, isNested := strings.Cut(setting.Key, ".")
	if !isNested {
		return generalTitle
	}
	return capitalize(section) + " settings"
}

func addIndex(p *page, sections []settingsSection) {
	var rows [][]string
	for _, section := range sections {
		for _, setting := range section.settings {
			key := link(code(setting.Key), "", setting.Key)
			rows = append(rows, []string{key, codeList(setting.Flags), code(setting.Default)})
		}
	}
	p.add("## Index")
	p.addTable([]string{"Key", "Flag", "Default"}, rows)
}

func addSetting(p *page, setting config.Documentation) {
	var facts []string
	addFact := func(name, value string) {
		if value != "" {
			facts = append(facts, "- **"+name+":** "+value)
		}
	}
	addFact("Value", setting.Value)
	addFact("Default", code(setting.Default))
	addFact("Flag", codeList(setting.Flags))
	addFact("Environment variable", codeList(setting.Variables))
	addFact("Other keys", codeList(setting.OtherKeys))
	addFact("Needs trust", setting.Trust)

	p.add("### " + setting.Key)
	p.add(setting.Description)
	p.add(strings.Join(facts, "\n"))
}
