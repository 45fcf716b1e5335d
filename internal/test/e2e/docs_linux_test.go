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

// exampleRule says how to test the examples that match its pattern. An example is a line of an sh block in the docs. An
// example that calls parallel-cc needs no rule: it runs as written, after the earlier lines of its block, and must
// succeed. Any other example needs a rule, as does an example that needs set-up.
type exampleRule struct {
	// pattern is a regular expression that is matched against "PAGE: LINE".
	pattern string
	// skipReason says why the example is not run. The example's commands and flags must still exist.
	skipReason string
	// setup is a script that runs before the example, in the same shell.
	setup string
	// replacement replaces the pattern's first group, such as a placeholder.
	replacement string
	// interruptAfter, if set, is the output after which the test sends Ctrl-C.
	interruptAfter string
}

// exampleRules returns all rules. Several rules may apply to one example, and each rule must match some example.
func exampleRules() []exampleRule {
	return []exampleRule{
		{pattern: `: make `, skipReason: "it builds, installs or tests this repository"},
		{pattern: `: scripts/`, skipReason: "it is the rig that runs this test"},
		{pattern: `: sudo `, skipReason: "it changes the machine"},
		{pattern: `: export `, skipReason: "the fixture has its own variables"},
		{pattern: `^docs/contributing/dependencies.md: `, skipReason: "it examines this module, and not the program"},
		{pattern: `: docker (push|compose) `, skipReason: "it needs a registry; make test-image starts the compose file"},
		{pattern: `image build`, skipReason: "it needs the package registries; see make test-image"},
		{pattern: `--provider e2b`, skipReason: "it needs a hosted service"},
		{pattern: `--provider kubernetes`, skipReason: "it needs a cluster; see make test-kubernetes"},
		{pattern: `--git-live`, skipReason: "it needs GitHub"},
		{pattern: `templates (publish|fetch)`, skipReason: "it needs a registry"},
		{pattern: `-- claude\b`, skipReason: "it is interactive"},

		{pattern: `--image (golang:1)`, replacement: "$PARALLEL_CC_DOCKER_IMAGE"},
		{pattern: `--prompt|--multi --task`, setup: "export PARALLEL_CC_DOCKER_IMAGE=" + AgentImage},
		{pattern: `--mount \.\./lib`, setup: "mkdir -p ../lib"},
		{pattern: `--ssh-key`, setup: "mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/deploy; git remote add origin ."},
		{
			pattern:     `--container (\w+)`,
			replacement: "$box",
			setup:       `box=$(docker run -d --network none --label "$LABEL" $PARALLEL_CC_DOCKER_IMAGE sleep 600)`,
		},
		// This example runs as written. It has a rule only because it does not call parallel-cc.
		{pattern: `: git log `},
		{pattern: `: parallel-cc config trust`, setup: "echo 'sandbox: {allowHosts: [example.com]}' >.parallel-cc.yaml"},
		{pattern: `git apply parallel-results`, setup: "parallel-cc sandbox-run --multi --exec --task 'touch new' 'echo more >>a'"},
		{pattern: `cp fixtures|port dev|update dev`, setup: "parallel-cc sandbox-run --keep --name dev -- npm run build"},
		{pattern: `sandbox port dev`, interruptAfter: "http://"},
	}
}

// installStubTools is a Dockerfile instruction that installs stubs of the tools that the examples call, because the
// tests cannot reach a package registry.
const installStubTools = `RUN printf '#!/bin/sh\ncase "$*" in ci) mkdir -p node_modules; ` +
	`touch node_modules/tool;; "run dev") sleep 600;; start) httpd -f -p 3000;; ` +
	`"run build") mkdir dist coverage; touch dist/app coverage/index.html;; esac\n' >/bin/npm && chmod +x /bin/npm && ` +
	`for tool in npx go psql; do ln -s npm /bin/$tool; done && ln -s git /usr/bin/git-upload-pack`

// exampleProject is a script that commits the files that the examples refer to.
const exampleProject = `printf 'test lint:\n\t@true\n' >Makefile; echo 'Say hello' | tee tasks.txt >task.md
	mkdir fixtures; touch fixtures/one
	git add .; git commit -qm project`

// readDocs returns the text of each documentation page, keyed by its path from the module's root.
func readDocs(t *testing.T) map[string]string {
	root := ModuleRoot(t)
	texts := map[string]string{}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.md", "docs/*/*.md", "docker/README.md"} {
		files, err := filepath.Glob(filepath.Join(root, pattern))
		Must(t, err)
		for _, file := range files {
			texts[strings.TrimPrefix(file, root+"/")] = Read(t, file)
		}
	}
	return texts
}

// example is a line of the docs, combined with all the rules that match it.
type example struct {
	exampleRule
	line string
}

// exampleBlocks returns the examples of each sh block, keyed by the block's page and line number.
func exampleBlocks(t *testing.T) map[string][]example {
	blocks := map[string][]example{}
	used := map[string]bool{}
	for page, text := range readDocs(t) {
		for _, match := range regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell)\n(.*?)^ *```").FindAllStringSubmatchIndex(text, -1) {
			name := fmt.Sprint(strings.ReplaceAll(page, "/", "_"), ":", 1+strings.Count(text[:match[0]], "\n"))
			for line := range strings.Lines(strings.ReplaceAll(text[match[2]:match[3]], "\\\n", "")) {
				line = strings.TrimSpace(regexp.MustCompile(`(^|\s)# .*`).ReplaceAllString(line, ""))
				if line != "" {
					blocks[name] = append(blocks[name], newExample(page, line, used))
				}
			}
		}
	}
	for _, rule := range exampleRules() {
		if !used[rule.pattern] {
			t.Errorf("no example matches the rule %q", rule.pattern)
		}
	}
	return blocks
}

// newExample applies the matching rules to a line of a page, and records their patterns in used.
func newExample(page, line string, used map[string]bool) example {
	var e example
	line = page + ": " + line
	for _, rule := range exampleRules() {
		match := regexp.MustCompile(rule.pattern).FindStringSubmatchIndex(line)
		if match == nil {
			continue
		}
		used[rule.pattern] = true
		e.exampleRule = exampleRule{
			pattern:        rule.pattern,
			skipReason:     e.skipReason + rule.skipReason,
			setup:          e.setup + rule.setup + "\n",
			interruptAfter: e.interruptAfter + rule.interruptAfter,
		}
		if rule.replacement != "" {
			line = line[:match[2]] + rule.replacement + line[match[3]:]
		}
	}
	e.line = strings.TrimPrefix(line, page+": ")
	return e
}

// calls returns the arguments of each parallel-cc call in the line, up to any "--".
func (e example) calls() [][]string {
	var calls [][]string
	unquoted := regexp.MustCompile(`"[^"]*"|'[^']*'`).ReplaceAllString(e.line, "TEXT")
	callPattern := regexp.MustCompile(`(?:^(?:\w+=\S* |sudo )*|[(|;&] *)parallel-cc ([^()|;&>]*)`)
	for _, call := range callPattern.FindAllStringSubmatch(unquoted, -1) {
		args, _, _ := strings.Cut(call[1], " -- ")
		calls = append(calls, strings.Fields(args))
	}
	return calls
}

func TestTheExamplesInTheDocsWork(t *testing.T) {
	image := newFixture(t).buildImage(installStubTools)
	for name, examples := range exampleBlocks(t) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.useMockModel(ScriptedModel(BashStep("mktemp -p ."), ModelStep{Text: "Done."}))
			// The dead proxy keeps every example, whatever host it names, from reaching beyond this machine.
			f.setenv("PARALLEL_CC_DOCKER_IMAGE="+image, "LABEL=example="+f.root, "ALL_PROXY="+RefusingAddress(t))
			f.sh(exampleProject)
			t.Cleanup(func() {
				f.sh(`if [ -d ~/.parallel-cc/sessions ]; then parallel-cc sandbox list --ids | xargs -r parallel-cc sandbox kill; fi
					docker ps -aq --filter "label=$LABEL" | xargs -r docker rm -f`)
			})
			for _, e := range examples {
				switch {
				case e.skipReason != "":
					f.checkNamesExist(e)
				case e.pattern == "" && e.calls() == nil:
					t.Errorf("%q is neither run nor listed with a reason: add it to exampleRules()", e.line)
				default:
					f.runExample(e)
				}
			}
		})
	}
}

// runExample runs an example. It must succeed, or exit with 130 if its rule asks for a Ctrl-C.
func (f *fixture) runExample(e example) {
	if e.interruptAfter == "" {
		f.start(f.command("bash", "-euo", "pipefail", "-c", e.setup+e.line)).exits(0)
		// The warm sandbox starts in the background, and must exist before the cleanup can remove it.
		if strings.Contains(e.line, "--warm") {
			Eventually(f, "a warm sandbox", func() bool { return len(f.warmSandboxes()) > 0 })
		}
		return
	}
	j := f.start(f.command("bash", "-euc", e.setup+"exec "+e.line))
	j.stdout.WaitFor(f, e.interruptAfter)
	j.signal(syscall.SIGINT)
	j.exits(130)
}

// checkNamesExist checks the commands, flags, make targets and scripts that a skipped example names.
func (f *fixture) checkNamesExist(e example) {
	if target := regexp.MustCompile(`^(?:sudo )?make ([a-z-]+)`).FindStringSubmatch(e.line); target != nil {
		Contains(f, Read(f, ModuleRoot(f)+"/Makefile"), "\n"+target[1]+":")
	}
	if script := regexp.MustCompile(`^scripts/\S+`).FindString(e.line); script != "" {
		_, err := exec.LookPath(filepath.Join(ModuleRoot(f), script))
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

func TestTheTranscriptInTheReadmeShowsRealOutput(t *testing.T) {
	f := newFixture(t)
	transcript := regexp.MustCompile("(?s)```console\n(.*?)```").FindStringSubmatch(readDocs(t)["README.md"])[1]
	var script, output strings.Builder
	for line := range strings.Lines(transcript) {
		if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
			script.WriteString(command)
		} else {
			output.WriteString(line)
		}
	}
	Equal(f, "the output", f.sh("set +e; exec 2>&1\n"+script.String()), strings.TrimSpace(output.String()))
}

func TestTheLinksInTheDocsResolve(t *testing.T) {
	withoutCodeBlocks := func(text string) string { return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(text, "") }
	links := 0
	for page, text := range readDocs(t) {
		text = regexp.MustCompile("`[^`\n]*`").ReplaceAllString(withoutCodeBlocks(text), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			links++
			file := filepath.Join(ModuleRoot(t), page)
			if link[1] != "" {
				file = filepath.Join(filepath.Dir(file), link[1])
			}
			if !fsutil.Exists(file) || (link[2] != "" && !slices.Contains(anchors(withoutCodeBlocks(Read(t, file))), link[2])) {
				t.Errorf("%s: the link %s leads nowhere", page, link[0][1:])
			}
		}
	}
	Equal(t, "links were found", links > 0, true)
}

// anchors returns the anchor that GitHub gives to each heading in text.
func anchors(text string) []string {
	var names []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		plain := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(plain, " ", "-"))
	}
	return names
}
