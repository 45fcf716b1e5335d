package cmd

import (
	"fmt"
	"strings"

	"parallel-cc/internal/template"
)

type templateDocument struct {
	Success  bool               `json:"success"`
	Message  string             `json:"message,omitempty"`
	Template *template.Template `json:"template,omitempty"`
	// Image is the name of a published template's image in the registry.
	Image string `json:"image,omitempty"`
}

type templateListDocument struct {
	Success   bool              `json:"success"`
	Templates []templateSummary `json:"templates"`
}

type templateSummary struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Type        string `json:"type"`
	E2BTemplate string `json:"e2bTemplate"`
	Image       string `json:"image,omitempty"`
}

// templateError is a failure to add a template. Its JSON document also has the key "message", as that of a success has.
type templateError struct{ err error }

func (e templateError) Error() string { return e.err.Error() }

func (e templateError) Unwrap() error { return e.err }

// printTemplateAdded reports a new template. It redacts the template's secrets, because a script may log the output.
func printTemplateAdded(out output, t template.Template, verb string) error {
	message := fmt.Sprintf("Template %q %s", t.Name, verb)
	document := templateDocument{Success: true, Message: message, Template: new(t.Redacted())}
	return printSuccess(out, document, message+"; use it with --use-template "+t.Name)
}

func printTemplateList(out output, templates []template.Template) error {
	document := templateListDocument{Success: true}
	rows := table{{"NAME", "TYPE", "DESCRIPTION"}}
	for _, t := range templates {
		kind := "custom"
		if t.BuiltIn {
			kind = "built-in"
		}
		document.Templates = append(document.Templates, templateSummary{
			Name:        t.Name,
			Description: t.Description,
			Type:        kind,
			E2BTemplate: t.E2BTemplate,
			Image:       t.Image,
		})
		rows.add(t.Name, kind, t.Description)
	}
	if out.json {
		return printJSON(out.stdout, document)
	}
	return rows.print(out.stdout)
}

func printTemplate(out output, t template.Template) error {
	if out.json {
		return printJSON(out.stdout, templateDocument{Success: true, Template: &t})
	}
	rows := table{{"name", t.Name}, {"description", t.Description}}
	rows.addIfSet("image", t.Image)
	rows.addIfSet("e2b template", t.E2BTemplate)
	for _, path := range t.CapturedPaths {
		rows.addIfSet("captured path", path)
	}
	for _, command := range t.SetupCommands {
		rows.addIfSet("setup", command)
	}
	rows.addIfSet("setup hosts", strings.Join(t.AllowHosts, " "))
	for _, variable := range t.Environment.List() {
		rows.addIfSet("env", variable)
	}
	return rows.print(out.stdout)
}
