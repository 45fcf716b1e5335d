package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"parallel-cc/internal/fsutil"
	. "parallel-cc/internal/test/testrig"
)

// An example is a line of a sh block in the docs. One that calls parallel-cc
// runs as it is and must succeed, after those above it in its block. Any other,
// and any that needs help, has a note below.
type note struct {
	// about is a pattern for "PAGE: LINE".
	about string
	// notRun is the reason. The example's commands and flags must still exist.
	notRun string
	// before runs first, in the same shell.
	before string
	// as replaces the pattern's first group, such as a placeholder.
	as string
	// until is output after which the user presses Ctrl-C.
	until string
}

func notes() []note {
	const waiting = "parallel-cc sandbox list --ids --status pending"
	return []note{
		{about: `: make `, notRun: "it builds, installs or tests this repository"},
		{about: `: scripts/`, notRun: "it is the rig that runs this test"},
		{about: `: sudo `, notRun: "it changes the machine"},
		{about: `: export `, notRun: "the fixture has its own variables"},
		{about: `^docs/dependencies.md: `, notRun: "it examines this module, and not the program"},
		{about: `: docker (push|compose) `, notRun: "it needs a registry; make test-image starts the compose file"},
		{about: `: npm install `, notRun: "it is typed inside a sandbox"},
		{about: `^docs/configuration.md: (export )?[A-Z_]+\b`, notRun: "it is a line of an env file"},
		{about: `image build`, notRun: "it needs the package registries; see make test-image"},
		{about: `--provider e2b`, notRun: "it needs a hosted service"},
		{about: `--provider kubernetes`, notRun: "it needs a cluster; see make test-kubernetes"},
		{about: `--git-live`, notRun: "it needs GitHub"},
		{about: `templates (publish|fetch)`, notRun: "it needs a registry"},
		{about: `-- claude\b`, notRun: "it is interactive"},
		{about: `exec \[flags\]`, notRun: "it is a synopsis"},

		{about: `(\[--period .*)`, as: "--period weekly --json"},
		{about: `--image (golang:1)`, as: "$PARALLEL_CC_DOCKER_IMAGE"},
		{about: `--publish (8080):`, as: "0"}, // it may be busy here
		{about: `-- (\.\.\.)`, as: "true"},
		{about: `--prompt|--multi --task`, before: "export PARALLEL_CC_DOCKER_IMAGE=" + AgentImage},
		{about: `--ssh-key`, before: "mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/deploy; git remote add origin ."},
		{about: `--container (\w+)`, as: "$box", before: `box=$(docker run -d --network none --label "$LABEL" $PARALLEL_CC_DOCKER_IMAGE sleep 600)`},
		{about: `sandbox (?:diff|apply|discard).* (ID)`, as: "$(" + waiting + " | head -1)", before: "parallel-cc sandbox-run --no-apply -- mktemp -p ."},
		{about: `git apply parallel-results`, before: "parallel-cc sandbox-run --multi --exec --task 'touch new' 'echo more >>a'"},
		{about: `sandbox apply (7ab75130-2)`, as: "$(" + waiting + " --label task=2)", before: "git checkout -q a"},
		{about: `cp fixtures|port dev`, before: "parallel-cc sandbox-run --keep --name dev -- npm run build"},
		{about: `sandbox port dev`, until: "http://"},
	}
}

// standIns are the tools that the examples call, since the tests reach no registry.
const standIns = `RUN printf '#!/bin/sh\ncase "$*" in ci) mkdir -p node_modules; touch node_modules/tool;; "run dev") sleep 600;; ` +
	`"run build") mkdir dist coverage; touch dist/app coverage/index.html;; esac\n' >/bin/npm && chmod +x /bin/npm && ` +
	`for tool in npx go psql; do ln -s npm /bin/$tool; done && ln -s git /usr/bin/git-upload-pack`

const exampleProject = `printf 'test lint:\n\t@true\n' >Makefile; echo 'Say hello' >tasks.txt; mkdir fixtures; touch fixtures/one
	git add .; git commit -qm project`

// pages returns the text of the docs, by their paths from the top.
func pages(t *testing.T) map[string]string {
	root, texts := Root(t), map[string]string{}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.md", "docker/README.md"} {
		files, err := filepath.Glob(filepath.Join(root, pattern))
		Must(t, err)
		for _, file := range files {
			texts[strings.TrimPrefix(file, root+"/")] = Read(t, file)
		}
	}
	return texts
}

// example is a line, with all the notes about it applied.
type example struct {
	note
	line string
}

// exampleBlocks returns each block's examples, by its page and line number.
func exampleBlocks(t *testing.T) map[string][]example {
	blocks, used := map[string][]example{}, map[string]bool{}
	for page, text := range pages(t) {
		for _, at := range regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell)\n(.*?)^ *```").FindAllStringSubmatchIndex(text, -1) {
			name := fmt.Sprint(strings.ReplaceAll(page, "/", "_"), ":", 1+strings.Count(text[:at[0]], "\n"))
			for line := range strings.Lines(strings.ReplaceAll(text[at[2]:at[3]], "\\\n", "")) {
				if line = strings.TrimSpace(regexp.MustCompile(`(^|\s)# .*`).ReplaceAllString(line, "")); line != "" {
					blocks[name] = append(blocks[name], annotate(page, line, used))
				}
			}
		}
	}
	for _, n := range notes() {
		if !used[n.about] {
			t.Errorf("no example matches the note about %q", n.about)
		}
	}
	return blocks
}

func annotate(page, line string, used map[string]bool) (e example) {
	line = page + ": " + line
	for _, n := range notes() {
		at := regexp.MustCompile(n.about).FindStringSubmatchIndex(line)
		if at == nil {
			continue
		}
		used[n.about] = true
		e.note = note{about: n.about, notRun: e.notRun + n.notRun, before: e.before + n.before + "\n", until: e.until + n.until}
		if n.as != "" {
			line = line[:at[2]] + n.as + line[at[3]:]
		}
	}
	e.line = strings.TrimPrefix(line, page+": ")
	return e
}

// calls returns the words after each parallel-cc in a line, as far as they are ours.
func (e example) calls() (calls [][]string) {
	unquoted := regexp.MustCompile(`"[^"]*"|'[^']*'`).ReplaceAllString(e.line, "TEXT")
	for _, call := range regexp.MustCompile(`(?:^(?:\w+=\S* |sudo )*|[(|;&] *)parallel-cc ([^()|;&>]*)`).FindAllStringSubmatch(unquoted, -1) {
		ours, _, _ := strings.Cut(call[1], " -- ")
		calls = append(calls, strings.Fields(ours))
	}
	return calls
}

func TestTheExamplesInTheDocsWork(t *testing.T) {
	image := newFixture(t).derive(standIns)
	for name, examples := range exampleBlocks(t) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.withModel(Script(Step{Text: "Done."}))
			// Whatever a new example names, it reaches nothing beyond this machine.
			f.setenv("PARALLEL_CC_DOCKER_IMAGE="+image, "LABEL=example="+f.root, "ALL_PROXY="+DeadAddress(t))
			f.sh(exampleProject)
			t.Cleanup(func() {
				f.sh(`if [ -d ~/.parallel-cc/sessions ]; then parallel-cc sandbox list --ids | xargs -r parallel-cc sandbox kill; fi
					docker ps -aq --filter "label=$LABEL" | xargs -r docker rm -f`)
			})
			for _, e := range examples {
				switch {
				case e.notRun != "":
					f.checkNames(e)
				case e.about == "" && e.calls() == nil:
					t.Errorf("%q is neither run nor listed with a reason: add it to notes()", e.line)
				default:
					f.runExample(e)
				}
			}
		})
	}
}

func (f *fixture) runExample(e example) {
	if e.until == "" {
		f.start(f.command("bash", "-euo", "pipefail", "-c", e.before+e.line)).exits(0)
		if strings.Contains(e.line, "--warm") { // it starts in the background, and must be there to be removed
			Eventually(f, "the spare", func() bool { return len(f.spares()) > 0 })
		}
		return
	}
	j := f.start(f.command("bash", "-euc", e.before+"exec "+e.line))
	j.stdout.Await(f, e.until)
	j.signal(syscall.SIGINT)
	j.exits(130)
}

// checkNames looks for the commands, flags, targets and scripts of an example that is not run.
func (f *fixture) checkNames(e example) {
	if target := regexp.MustCompile(`^(?:sudo )?make ([a-z-]+)`).FindStringSubmatch(e.line); target != nil {
		Contains(f, Read(f, Root(f)+"/Makefile"), "\n"+target[1]+":")
	}
	if script := regexp.MustCompile(`^scripts/\S+`).FindString(e.line); script != "" {
		_, err := exec.LookPath(filepath.Join(Root(f), script))
		Must(f, err)
	}
	for _, words := range e.calls() {
		help := f.cli(0, "--help")
		for i := 0; i < len(words) && words[i][0] != '-' && strings.Contains(help, " [command]\n"); i++ {
			Contains(f, help, "\n  "+words[i]+" ")
			help = f.cli(0, slices.Concat(words[:i+1], []string{"--help"})...)
		}
		for _, word := range words {
			flag := regexp.MustCompile(`^--?[a-zA-Z][\w-]*`).FindString(strings.TrimLeft(word, "["))
			if flag != "" && !regexp.MustCompile(`(?m)^ +(-\w, )?`+flag+`[ ,\[]`).MatchString(help) {
				f.Errorf("%s: there is no flag %s", e.line, flag)
			}
		}
	}
}

func TestTheLinksInTheDocsResolve(t *testing.T) {
	prose := func(text string) string { return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(text, "") }
	links := 0
	for page, text := range pages(t) {
		text = regexp.MustCompile("`[^`\n]*`").ReplaceAllString(prose(text), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			links++
			file := filepath.Join(Root(t), page)
			if link[1] != "" {
				file = filepath.Join(filepath.Dir(file), link[1])
			}
			if !fsutil.Exists(file) || (link[2] != "" && !slices.Contains(anchors(prose(Read(t, file))), link[2])) {
				t.Errorf("%s: the link %s leads nowhere", page, link[0][1:])
			}
		}
	}
	Equal(t, "links were found", links > 0, true)
}

// anchors names the headings as GitHub does.
func anchors(text string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		plain := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(plain, " ", "-"))
	}
	return names
}
