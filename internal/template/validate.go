package template

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/distribution/reference"

	"parallel-cc/internal/hint"
)

const (
	// maxCommandLength is the limit on a setup command, in characters.
	maxCommandLength = 1000
)

// CheckName returns an error if a name is reserved, or is not safe to use as a file name and as an image tag.
func CheckName(name string) error {
	wellFormed := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{2,49}$`).MatchString(name)
	reserved := slices.Contains([]string{"base", "default", "custom"}, strings.ToLower(name))
	if !wellFormed || reserved {
		return hint.New(fmt.Sprintf("%.100q is not a valid template name", name),
			"use 3 to 50 letters, digits and _.-, starting with a letter or digit; "+
				"the names base, default and custom are reserved")
	}
	return nil
}

// Check returns an error if the template is invalid. The error never quotes a variable's value, which may be secret.
func (t Template) Check() error {
	if t.FormatVersion > formatVersion {
		return hint.New("the template needs a newer version of parallel-cc", "upgrade parallel-cc")
	}
	if strings.TrimSpace(t.Description) == "" {
		return hint.New("the template has no description",
			`add a "description" to its file, or pass --description when you create it`)
	}
	if err := t.validateImage(); err != nil {
		return err
	}
	if err := validateCommands(t.SetupCommands); err != nil {
		return err
	}
	if err := t.Environment.validate(); err != nil {
		return err
	}
	if err := validateCapturedPaths(t.CapturedPaths); err != nil {
		return err
	}
	_, hostsErr := t.Hosts()
	return errors.Join(CheckName(t.Name), hostsErr)
}

func (t Template) validateImage() error {
	if t.Image == "" {
		if strings.TrimSpace(t.E2BTemplate) == "" {
			return hint.New("the template has neither e2bTemplate nor image",
				`add an "image", or add "e2bTemplate": "`+DefaultE2B+`" to use the configured image`)
		}
		return nil
	}
	if _, err := reference.ParseAnyReference(t.Image); err != nil {
		return hint.New(fmt.Sprintf("%.200q is not a valid image name", t.Image),
			"use a name such as node:22 or registry.example.com/team/image:tag")
	}
	return nil
}

func validateCommands(commands []string) error {
	for i, command := range commands {
		switch {
		case strings.TrimSpace(command) == "":
			return hint.New(fmt.Sprintf("setup command %d is empty", i+1), "remove it")
		case strings.ContainsRune(command, 0):
			return hint.New(fmt.Sprintf("setup command %d contains a NUL byte", i+1), "remove that byte")
		case utf8.RuneCountInString(command) > maxCommandLength:
			return hint.New(fmt.Sprintf("setup command %d is over the limit of %d characters", i+1, maxCommandLength),
				"move it into a script in the project, and run that script")
		}
	}
	return nil
}

func (e Environment) validate() error {
	for name, value := range e {
		if name == "" || strings.ContainsAny(name, "= \t\n\x00") || strings.ContainsRune(value, 0) {
			return hint.New("the template has an invalid environment variable",
				"use a name that is not empty and has no spaces or =, and a value without NUL bytes")
		}
	}
	return nil
}

func validateCapturedPaths(paths []string) error {
	for _, name := range paths {
		if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
			message := fmt.Sprintf("the captured path %.200q is not a normalized absolute path", name)
			return hint.New(message, "use an absolute path other than /, without . or .. and without a trailing slash")
		}
	}
	return nil
}
