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
	// maxCommandLength is the limit on a set-up command, in characters.
	maxCommandLength = 1000

	correctTemplateHint = "correct the template"
)

// CheckName returns an error if a name is reserved, or is not safe to use as a file name and as an image tag.
func CheckName(name string) error {
	wellFormed := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{2,49}$`).MatchString(name)
	reserved := slices.Contains([]string{"base", "default", "custom"}, strings.ToLower(name))
	if !wellFormed || reserved {
		return hint.New(fmt.Sprintf("%.100q is not a name for a template", name),
			"use 3 to 50 letters, digits and _.-, the first a letter or a digit, and not base, default or custom")
	}
	return nil
}

// Check returns an error if the template is invalid. The error never quotes a variable's value, which may be secret.
func (t Template) Check() error {
	if t.FormatVersion > formatVersion {
		return hint.New("the template is from a newer parallel-cc", "upgrade parallel-cc")
	}
	if strings.TrimSpace(t.Description) == "" {
		return hint.New("the template has no description", "give it one")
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
				`add "e2bTemplate": "`+DefaultE2B+`" to use your usual image`)
		}
		return nil
	}
	if _, err := reference.ParseAnyReference(t.Image); err != nil {
		return hint.New(fmt.Sprintf("%.200q is not the name of an image", t.Image), correctTemplateHint)
	}
	return nil
}

func validateCommands(commands []string) error {
	for i, command := range commands {
		tooLong := utf8.RuneCountInString(command) > maxCommandLength
		if strings.TrimSpace(command) == "" || tooLong || strings.ContainsRune(command, 0) {
			return hint.New(
				fmt.Sprintf("set-up command %d is empty, or over the limit of %d characters", i+1, maxCommandLength),
				"put a long one in a script")
		}
	}
	return nil
}

func (e Environment) validate() error {
	for name, value := range e {
		if name == "" || strings.ContainsAny(name, "= \t\n\x00") || strings.ContainsRune(value, 0) {
			return hint.New("a variable's name is empty, or it holds what none may", "write NAME=VALUE")
		}
	}
	return nil
}

func validateCapturedPaths(paths []string) error {
	for _, name := range paths {
		if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
			message := fmt.Sprintf("the captured path %.200q is not absolute and plain", name)
			return hint.New(message, correctTemplateHint)
		}
	}
	return nil
}
