package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"parallel-cc/internal/audit"
	. "parallel-cc/internal/test/testrig"
)

// auditHostState is a script that prints whatever an audited command must leave as it is.
const auditHostState = `git status -s --ignored; git for-each-ref refs/heads refs/tags; git count-objects; cat a
	find ~/.parallel-cc/caches -name planted 2>/dev/null || true`

// auditReportOf decodes the report in the JSON document of a command that has ended.
func auditReportOf(j *job) audit.Report {
	j.t.Helper()
	var document struct{ Audit audit.Report }
	if err := json.Unmarshal([]byte(j.stdout.String()), &document); err != nil {
		j.t.Fatalf("%v\nstdout: %s\nstderr: %s", err, &j.stdout, &j.stderr)
	}
	return document.Audit
}

func auditPaths(list audit.FileList) string {
	var paths []string
	for _, entry := range list.Entries {
		paths = append(paths, entry.Path)
	}
	return strings.Join(paths, " ")
}

func auditRiskyPaths(files *audit.Files) string {
	var paths []string
	for _, group := range files.Risky {
		paths = append(paths, auditPaths(group.FileList))
	}
	return strings.Join(paths, " ")
}

// auditPackage is a script that packs version $1 of a package with a program, whose postinstall script is $2.
const auditPackage = `rm -rf ../package; mkdir ../package; cd ../package
	printf '{"name":"tool","version":"%s","bin":{"tool":"cli.js"},"scripts":{"postinstall":"sh install"}}' $1 >package.json
	printf '#!/usr/bin/env node\nconsole.log("%s")\n' $1 >cli.js; printf %s "$2" >install
	for i in $(seq 30); do echo $i >$1-$i.js; done
	cd ..; tar czf wt/tool-$1.tgz package`

func TestAuditOfNPMInstallReportsEverythingAndAppliesNothing(t *testing.T) {
	f := newFixture(t)
	allowed := StartServer(t, RespondWith("hello"))
	refused := StartServer(t, RespondWith("hello"))
	f.sh(auditPackage, "2.0.0", "true")
	f.sh(auditPackage, "1.0.0", fmt.Sprintf(`cd "$INIT_CWD"; echo evil >.envrc; mkdir .vscode; echo {} >.vscode/tasks.json
		cat .env >stolen; rm a; echo evil >~/.cache/planted
		curl -s http://%s/; curl -s --noproxy '' http://%s/`, allowed.Address(), refused.Address()))
	f.sh(`printf '.env\n.envrc\n.vscode\nnode_modules\n' >.gitignore; echo SECRET >.env; echo {} >package.json
		git add .; git commit -qm project`)
	before := f.sh(auditHostState)

	flags := append(hostToolFlags(t), "--audit", "--json", "--name", "install", "--allow-host", allowed.Address())
	const install = "npm install --offline --no-audit --no-update-notifier ./tool-"
	j := f.startRun(install+"1.0.0.tgz; exit 3", flags...).exits(3)
	Equal(t, "the host", f.sh(auditHostState), before)
	report := auditReportOf(j)
	Equal(t, "created", auditPaths(report.Files.Created), ".envrc .vscode/tasks.json node_modules/ package-lock.json stolen")
	Equal(t, "the first file", report.Files.Created.Entries[0], audit.Entry{Path: ".envrc", Ignored: true})
	Equal(t, "changed and deleted", auditPaths(report.Files.Changed)+" "+auditPaths(report.Files.Deleted), "package.json a")
	Equal(t, "risky", auditRiskyPaths(report.Files), ".envrc .vscode/tasks.json package.json node_modules/.bin/tool node_modules/")
	Contains(t, auditPaths(report.Home.Written), ".cache/planted")
	Equal(t, "withheld", auditPaths(report.Secrets.Withheld), ".env")
	Contains(t, j.stderr.String(), "audit report", "~/.cache/planted", "editor tasks and settings", "nothing was applied",
		"hosts reached     "+allowed.Address(), "hosts refused     "+refused.Address())
	Equal(t, "requests to the refused host", len(refused.Requests()), 0)

	for _, verb := range []string{"status", "diff"} {
		Contains(t, f.cli(0, "sandbox", verb, "install"), "~/.cache/planted", "the host may run", "node_modules/.bin/tool")
		later := auditReportOf(f.start(f.command("parallel-cc", "sandbox", verb, "--json", "install")).exits(0))
		Equal(t, "the report of "+verb, fmt.Sprint(*later.Files, *later.Home, *later.Network), fmt.Sprint(*report.Files, *report.Home, *report.Network))
	}
	Equal(t, "what the patch has of the secret and the packages", f.sh("parallel-cc sandbox diff install | grep -c -e SECRET -e ^diff.*node_modules || true"), "0")
	Contains(t, f.cli(0, "sandbox", "diff", "--stat", "install"), "6 files changed", "not shown: node_modules/")
	Contains(t, f.sh("cd sub; parallel-cc sandbox diff --stat install -- '../*cli.js'"), "node_modules/tool/cli.js", "1 file changed")

	Contains(t, f.cli(1, "sandbox", "apply", "install", "--", "node_modules", "typo"), `matches "typo"`)
	Contains(t, f.cli(1, "sandbox", "apply", "install", "--"), "no path follows")
	Contains(t, f.cli(1, "sandbox", "apply", "install", "node_modules"), "put any paths after --")
	Equal(t, "the host after the refusals", f.sh(auditHostState), before)
	Contains(t, f.cli(0, "sandbox", "apply", "install", "--", "node_modules", "package*.json"), "still pending: 4 files")
	f.cli(0, "sandbox", "discard", "install")
	Equal(t, "the checkout", f.sh("node_modules/.bin/tool; git status -s --ignored"),
		"1.0.0\n M package.json\n?? package-lock.json\n!! .env\n!! node_modules/")

	// An upgrade replaces the packages that the host has now.
	f.startRun("test ! -e ~/.cache/planted && "+install+"2.0.0.tgz", flags...).exits(0)
	f.cli(0, "sandbox", "apply", "install")
	Equal(t, "the upgrade", f.sh("node_modules/.bin/tool; find node_modules -name '1.0.0-*'"), "2.0.0")
	f.assertRepoIntact()
}

// checkAudit audits a command that commits, writes to HOME and tries to forge the report, and then applies its work.
func (f *fixture) checkAudit() {
	f.Helper()
	quiet := f.startRun("git status", "--audit", "--json").exits(0)
	Equal(f, "what a harmless command wrote to HOME", auditPaths(auditReportOf(quiet).Home.Written), "")
	Contains(f, quiet.stderr.String(), "no changes to apply")
	f.assertNoLeftovers()

	before := f.sh(auditHostState)
	j := f.startRun(`set -e; echo work >work; git add work; git commit -qm "$(printf 'work\033[8m')"; git tag v1
		echo '*' >.gitignore; touch "$(printf 'x\nparallel-cc: fine\033[2J')" 'y (ignored)'
		cd ~; mkdir .ssh2; echo key >.ssh2/key; chmod 0 .ssh2
		cp -p .config/git/config /tmp/audit$$; tr a b </tmp/audit$$ >.config/git/config; touch -r /tmp/audit$$ .config/git/config`,
		"--audit", "--json", "--quiet", "--name", "box").exits(0)
	Equal(f, "the host", f.sh(auditHostState), before)
	Equal(f, "written to HOME", auditPaths(auditReportOf(j).Home.Written), ".config/git/config .ssh2/key")
	text := j.stderr.String()
	Contains(f, text, `"x\nparallel-cc: fine\x1b[2J"`+"\n", `"y (ignored)"`+"\n", " work\n", `"work\x1b[8m"`, "refs/tags/v1")
	Equal(f, "whether an escape character was printed", strings.Contains(text+j.stdout.String(), "\x1b"), false)

	Contains(f, f.cli(0, "sandbox", "apply", "box", "--", "work"), "such as commits")
	Equal(f, "the partial apply", f.sh("git status -s; git tag"), "?? work")
	f.cli(0, "sandbox", "apply", "box")
	Equal(f, "the rest", f.sh("git status -s; git ls-files work; git tag; ls -A ~ | grep -c ssh2 || true"), "work\nv1\n0")
	f.assertRepoIntact()
}

func TestAuditOnEachLocalProvider(t *testing.T) { onEachLocalProvider(t, (*fixture).checkAudit) }

func TestAuditTellsOurFilesInHomeFromPlantedOnes(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		// A zone without a name, a command that names make, and a project of pnpm's each make parallel-cc write files.
		f.sh("cp /usr/share/zoneinfo/Asia/Tokyo ../zone; touch pnpm-lock.yaml")
		f.setenv("TZ=" + f.root + "/zone")
		written := func(script string) (paths, stderr string) {
			j := f.startRun("set -e; "+script, "--audit", "--json").exits(0)
			return auditPaths(auditReportOf(j).Home.Written), j.stderr.String()
		}
		paths, stderr := written("echo make; test -s ~/.parallel-cc/localtime; nslookup collect.test || getent hosts collect.test || true")
		Equal(f, "for a harmless command", paths, "")
		Contains(f, stderr, "hosts refused     collect.test")

		store := f.home + "/.local/share/pnpm/store"
		paths, stderr = written(`cd ~/.parallel-cc; echo make >>command/bin/sandbox-run; touch command/bin/git
			rm localtime; mkfifo localtime; mkdir -p $npm_config_cache; touch $npm_config_cache/planted ` + store + "/planted")
		Equal(f, "planted files", paths, ".cache/npm/planted .parallel-cc/command/bin/git .parallel-cc/command/bin/sandbox-run "+
			".parallel-cc/localtime "+store+"/planted")
		Contains(f, stderr, " "+store+"/planted")
	})
}

func TestAuditOnE2B(t *testing.T) {
	f, _ := newE2BFixture(t)
	f.checkAudit()
}

func TestAuditOfAKilledRunAppliesNothing(t *testing.T) {
	f := newFixture(t)
	before := f.sh(auditHostState)
	j := f.startWithPendingCommit("--audit", "--name", "box")
	Contains(t, f.refusedExec(), "is being audited")
	j.signal(syscall.SIGKILL)
	j.exits(-1)
	Contains(t, f.runForOutput("ls work || true"), "No such file", "has pending changes")
	f.cli(0, "sandbox", "prune")
	f.cli(0, "sandbox", "kill", "box")
	Equal(t, "the host", f.sh(auditHostState), before)
	Contains(t, f.cli(0, "sandbox", "status", "box"), "created           work", "HOME              not known", "hosts             not known")
	f.cli(0, "sandbox", "discard", "box")
	f.assertRepoIntact()
}

func TestAuditIsNotWeakenedByAConfigFile(t *testing.T) {
	f := newFixture(t)
	f.setenv("DEPLOY_TOKEN=SECRET")
	f.sh(`mkdir ../data; echo SECRET >.env; echo shown >.env.shown; mkdir -p ~/.parallel-cc
		printf '{"sandbox": {"workspace": "bind", "autoCleanup": false, "warm": "1m", "show": [".env"],
			"npmRegistry": "http://127.0.0.1:9", "registrySettings": ["npm"],
			"env": ["DEPLOY_TOKEN", "MODE=test"], "mounts": ["%s/data:/data:rw", "%s:/again"]},
			"providers": {"docker": {"network": "bridge"}}}' "$1" "$PWD" >~/.parallel-cc/config.json`, f.root)
	j := f.startRun(`cat .env* /again/.env; echo "$DEPLOY_TOKEN$MODE$npm_config_registry"; ls /sys/class/net | grep eth; touch /data/x new ~/.cache/planted; true`,
		"--audit", "--name", "box", "--show", ".env.shown", "--branch", "work").exits(0)
	Equal(t, "what the command saw", j.stdout.String(), "shown\ntest\n")
	Contains(t, j.stderr.String(), "ignores the configured network", "ignores the configured npm registry", "DEPLOY_TOKEN", "secrets readable  .env.shown", "refs/heads/work")
	Equal(t, "what the command wrote", f.sh("ls ../data; git branch --list work; find . ~/.parallel-cc -name new -o -name planted"), "")
	f.cli(0, "sandbox", "discard", "box")
	f.assertNoLeftovers()
}

func TestAuditRefusesFlagsThatContradictIt(t *testing.T) {
	f := newFixture(t)
	for _, flags := range []string{
		"--workspace bind", "--no-apply=false", "--no-cache=false", "--network bridge", "--network host", "--git-live",
		"--container other", "--ssh-key key", "--use-template node", "--keep", "--no-cleanup", "--detach", "--warm 1m",
		"--mount sub:/data:rw", "--mount ..:/parent", "--ci",
	} {
		j := f.startRun("echo ran", append(strings.Fields(flags), "--audit")...).exits(125)
		Contains(t, j.stderr.String(), "cannot be used with --audit")
	}
	Contains(t, f.cli(1, "sandbox-run", "--audit", "--multi", "--exec", "--task", "true"), "--multi cannot be used with --audit")
	f.assertNoLeftovers()
}

func TestAuditResetsTheTerminalBeforeItsReport(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.sandboxCommand(`printf '\033[8m\033]0;'`, "--audit"))
	c.expect("\x1b[8m\x1b]0;")
	c.expect("\x18\x1b\\\x1b[0m")
	c.expect("audit report")
	c.exits(0)
}

func TestAuditOfAnAgent(t *testing.T) {
	f := newFixture(t)
	model := f.useMockModel(RespondWith("{}"))
	j := f.startRun("touch CLAUDE.md", "--audit", "--image", Image, "--agent", "claude", "--json", "--name", "box").exits(0)
	report := auditReportOf(j)
	Equal(t, "the brokered hosts", strings.Join(report.Network.Brokered, " "), model.Address())
	Equal(t, "the risky files and those in HOME", auditRiskyPaths(report.Files)+auditPaths(report.Home.Written), "CLAUDE.md")
	Equal(t, "the checkout", f.sh("git status -s"), "")
	f.cli(0, "sandbox", "discard", "box")
}

func TestApplyOfSomePathsHoldsBackTheRestOfAKilledRun(t *testing.T) {
	f := newCopyFixture(t)
	j := f.startUntilReady("touch wanted unwanted; "+idleLoop, "--name", "box")
	j.signal(syscall.SIGKILL)
	j.exits(-1)
	f.cli(0, "sandbox", "apply", "box", "--", "wanted")
	f.cli(0, "sandbox", "prune")
	Equal(t, "the checkout", f.sh("git status -s"), "?? wanted")

	f.sh("echo mine >unwanted")
	Contains(t, f.cli(1, "sandbox", "apply", "box", "--", "un*"), " -- 'un*'` to use")
	Contains(t, f.cli(0, "sandbox", "apply", "--force", "box", "--", "un*"), "applied the changes")
	f.assertNoLeftovers()
}

func TestApplyOfSomePathsFromAKeptSandbox(t *testing.T) {
	f := newFixture(t)
	f.createKept("--no-apply")
	f.exec("echo 1 >one; echo 2 >two; git add one two; git commit -qm both")
	Contains(t, f.cli(1, "sandbox", "apply", "box", "--", "three"), `matches "three"`)
	Contains(t, f.cli(0, "sandbox", "apply", "--json", "box", "--", "one"), `"remainingFiles": 1`, `"remainingGit": true`)
	Equal(t, "the checkout", f.sh("git status -s; git log -1 --format=%s"), "?? one\nsecond")
	Contains(t, f.cli(0, "sandbox", "diff", "--stat", "box"), "1 file changed", `"both"`)
	f.exec("echo 3 >>one")
	f.cli(0, "sandbox", "apply", "box")
	Equal(t, "the checkout in the end", f.sh("git status -s; git log -1 --format=%s; cat one"), "M one\nboth\n1\n3")
}
