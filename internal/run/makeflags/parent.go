package makeflags

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/hostenv"
)

// Parent describes the make that started this process. The zero value means that no make did.
type Parent struct {
	// IsDirect means that make ran this program itself, as it runs its SHELL, and not through another shell.
	IsDirect bool
	// Exported names the variables that make has added to its own environment, or has changed.
	Exported []string
	// AddedPath holds the directories that make has added to PATH.
	AddedPath []string
}

// ancestor is a process above this one.
type ancestor struct {
	name   string
	parent int
	// env is the environment that the process was started with.
	env hostenv.Env
}

// FindParent examines the process with the id parentID, and those above it. env is the environment of its child.
//
// Make does not tell a recipe which variables the makefile exports. So they are found by comparing the environment that
// make was started with to the one that it gave its child.
func FindParent(parentID int, env hostenv.Env) Parent { return findParent(parentID, env, readAncestor) }

func findParent(parentID int, env hostenv.Env, read func(pid int) (ancestor, bool)) Parent {
	const maxDepth = 32
	var parent Parent
	child := ancestor{parent: parentID, env: env}
	for depth := range maxDepth {
		if _, underMake := child.env.Lookup("MAKELEVEL"); !underMake {
			break
		}
		current, ok := read(child.parent)
		if !ok || (!isMake(current.name) && !isShell(current.name)) {
			break
		}
		if isMake(current.name) {
			parent.IsDirect = parent.IsDirect || (depth == 0 && !wasStartedByShell(env, current.env))
			parent.addChanges(current.env, child.env)
		}
		child = current
	}
	return parent
}

func isMake(name string) bool {
	name, _, _ = strings.Cut(name, "-") // Some systems install make-4.4.
	return slices.Contains([]string{"make", "gmake", "gnumake", "remake"}, name)
}

// isShell also accepts this program, which is the parent of its own background process.
func isShell(name string) bool {
	return slices.Contains([]string{"sh", "dash", "ash", "bash", "zsh", "sandbox-run", "parallel-cc"}, name)
}

// wasStartedByShell recognises a shell that has replaced itself with its last command. It sets $_ to that command.
func wasStartedByShell(env, makeEnv hostenv.Env) bool { return env.Get("_") != makeEnv.Get("_") }

// addChanges adds the differences between a make's own environment and that of its child.
func (p *Parent) addChanges(own, child hostenv.Env) {
	isChanged := func(name string) bool {
		value, isSet := own.Lookup(name)
		return !isSet || value != child.Get(name)
	}
	for _, entry := range child.Select(isChanged) {
		if name := hostenv.Name(entry); !slices.Contains(p.Exported, name) {
			p.Exported = append(p.Exported, name)
		}
	}
	ownPath := filepath.SplitList(own.Get("PATH"))
	for _, dir := range filepath.SplitList(child.Get("PATH")) {
		if dir != "" && !slices.Contains(ownPath, dir) {
			p.AddedPath = append(p.AddedPath, dir)
		}
	}
}

// IsBourneShell reports whether make would strip the prefixes of a recipe for this SHELL. Any other, such as Python,
// gets its lines as they are.
func IsBourneShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ksh", "rksh", "zsh", "ash"}, path.Base(program))
}

// StripRecipePrefixes removes the blanks and the characters @, - and + from the start of each line of a recipe. With
// .ONESHELL, make does that only for a SHELL whose name it knows.
func StripRecipePrefixes(recipe string) string {
	var stripped strings.Builder
	isContinued := false
	for line := range strings.Lines(recipe) {
		if !isContinued {
			line = strings.TrimLeft(line, " \t@-+")
		}
		stripped.WriteString(line)
		text := strings.TrimSuffix(line, "\n")
		backslashes := len(text) - len(strings.TrimRight(text, `\`))
		isContinued = backslashes%2 == 1
	}
	return stripped.String()
}
