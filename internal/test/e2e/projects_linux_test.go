//go:build projects

package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"regexp"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// These tests are run by `make test-projects`. Each project installs, builds, tests and commits in a sandbox, runs
// again with no network, and then still works on the host. No script uses &&, whose left side `sh -e` would not check.

func TestRealProjectWithGo(t *testing.T) {
	p := newProjectFixture(t, projectsGoSite(t), projectFiles{
		".gitignore": "/bin/\n",
		"go.mod":     "module example.test/app\n\ngo 1.21\n",
		"main.go":    "package main\n\nimport \"example.test/greet\"\n\nfunc main() { println(greet.Hello()) }\n",
		"main_test.go": "package main\n\nimport (\n\t\"testing\"\n\n\t\"example.test/greet\"\n)\n\n" +
			"func TestHello(t *testing.T) {\n\tif greet.Hello() != \"hello\" {\n\t\tt.Fail()\n\t}\n}\n",
	})
	p.sh("go env -w GOPROXY=$1/go GOSUMDB=off; parallel-cc config set sandbox.registrySettings go", projectsURL)
	const check = "go build -o bin/app .; go test -vet=off ./..."
	p.installAndCommit("go mod tidy; "+check, "go.mod go.sum")
	Contains(t, p.offlineInNewWorktree(check), "ok  \texample.test/app")
	Equal(t, "an installed program", p.offline("go install example.test/greet/cmd/greet; command -v greet; greet"),
		"/home/sandbox/go/bin/greet\nhello")
	Contains(t, p.onHost("bin/app 2>&1; "+check+"; go clean -modcache"), "hello\nok")
}

// The image has downloaded the module as root, and the sandbox has no way to download it again.
func TestRealProjectWithGoModulesOfTheImage(t *testing.T) {
	site := projectsGoSite(t)
	p := newProjectFixture(t, nil, projectFiles{"go.mod": "module example.test/app\n\ngo 1.21\nrequire example.test/greet v1.0.0\n"})
	download := "FROM parallel-cc-test:projects\nRUN mkdir -p /tmp/go/example.test/greet/@v"
	for name, content := range site {
		download += fmt.Sprintf(" && echo %s | base64 -d >/tmp/%s", base64.StdEncoding.EncodeToString([]byte(content)), name)
	}
	image := p.buildImage(download + " && GOPROXY=file:///tmp/go GOSUMDB=off go mod download example.test/greet@v1.0.0 && rm -r /tmp/go")
	Equal(t, "the module's directory",
		p.offline("go mod download example.test/greet; go list -f '{{.Dir}}' example.test/greet", "--image", image, "-e", "GOSUMDB=off"),
		"/home/sandbox/.cache/go-mod/example.test/greet@v1.0.0")
}

// projectsNodeFiles returns a project that builds dist/out, and tests it.
func projectsNodeFiles(packageJSONMembers string, more projectFiles) projectFiles {
	files := projectFiles{
		".gitignore": "node_modules/\ndist/\n.yarn/\n.pnp.*\n",
		".npmrc":     "registry=" + projectsURL + "/npm/\n",
		"package.json": `{"name": "app", "version": "1.0.0", "dependencies": {"greet": "1.0.0"}, ` + packageJSONMembers +
			`"scripts": {"build": "node build.js", "test": "node test.js"}}`,
		"build.js": "fs = require('fs'); fs.mkdirSync('dist', {recursive: true}); fs.writeFileSync('dist/out', require('greet'))\n",
		"test.js":  "require('assert').equal(require('fs').readFileSync('dist/out'), require('greet')); console.log('passed')\n",
	}
	maps.Copy(files, more)
	return files
}

func TestRealProjectWithNPMAndHusky(t *testing.T) {
	p := newProjectFixture(t, projectsNPMSite(t), projectsNodeFiles(`"devDependencies": {"husky": "9.1.7"}, `, projectFiles{
		".husky/pre-commit": "npm test && touch dist/hook-ran\n",
	}))
	p.sh(`printf '%s\n' audit=false update-notifier=false >>.npmrc; npm pkg set scripts.prepare=husky
		git commit -qam husky; npm install --no-package-lock; rm -r node_modules`)
	const hooks = "git config core.hooksPath; cat .husky/pre-commit .husky/_/*"
	before := p.sh(hooks)

	const check = "npm run build; npm test"
	p.installAndCommit("npm install; "+check, "package-lock.json")
	Contains(t, p.offline("npm ci; "+check), "passed")
	Contains(t, p.offlineInNewWorktree("npm ci; "+check), "passed")
	Equal(t, "the host's hooks", p.sh(hooks), before)
	Equal(t, "installed programs",
		p.online(`npm install -g --silent --registry `+projectsURL+`/npm/ greet; corepack enable; greet
			command -v greet; command -v yarn; test -e "$(npm root -g)/pnpm/package.json"`),
		"hello\n/home/sandbox/.local/bin/greet\n/home/sandbox/.local/bin/yarn")
	Contains(t, p.onHost("rm -f dist/hook-ran; git commit -q --allow-empty -m host 2>&1; ls dist"), "passed", "hook-ran")
	Contains(t, p.onHost("npm ci; "+check), "passed")
}

func TestRealProjectWithPNPM(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"pnpm", "pnpm12"} {
		t.Run(program, func(t *testing.T) {
			p := newProjectFixture(t, projectsNPMSite(t), projectsNodeFiles("", projectFiles{
				"pnpm-workspace.yaml": "updateNotifier: false\n",
			}))
			pnpm := "pnpm() { command " + program + ` "$@" </dev/null; }; `
			const check = "pnpm run build; pnpm test"
			p.installAndCommit(pnpm+"pnpm install; "+check, "pnpm-lock.yaml")
			Contains(t, p.offlineInNewWorktree(pnpm+"pnpm install --frozen-lockfile; "+check), "passed")
			Contains(t, p.onHost(pnpm+"pnpm install; "+check), "passed")

			// `pnpm add` fails if node_modules was installed from a store at another path.
			p.sh(pnpm + "pnpm add second; git commit -qam second")
			const hostStore = "find ~/.local/share/pnpm/store -type f | sort"
			before := p.sh(hostStore)
			p.online(pnpm+`pnpm add third; touch "$(pnpm store path)/planted"`, "--branch", "third")
			Equal(t, "the files of the branch's commit", p.sh("git show --format= --name-only third | xargs"), "package.json pnpm-lock.yaml")
			Equal(t, "the host's store", p.sh(hostStore), before)
			Contains(t, p.sh(pnpm+"pnpm remove second; node_modules/.bin/third; "+check), "hello", "passed")
			Contains(t, p.online(pnpm+"pnpm add -g --registry "+projectsURL+"/npm/ greet; command -v greet"), "/home/sandbox/.local/bin/greet")
		})
	}
}

func TestRealProjectWithYarn4(t *testing.T) {
	p := newProjectFixture(t, projectsNPMSite(t), projectsNodeFiles("", projectFiles{
		".yarnrc.yml": "npmRegistryServer: " + projectsURL + "/npm\nenableTelemetry: false\n",
		"yarn.lock":   "",
	}))
	const check = "yarn build; yarn test"
	p.installAndCommit("yarn install; "+check, "package.json yarn.lock")
	Contains(t, p.offline(check), "passed")
	Contains(t, p.offlineInNewWorktree("yarn install --immutable; "+check), "passed")
	Contains(t, p.onHost("yarn install --immutable; "+check), "passed")
}

func newPythonProjectFixture(t *testing.T) *projectFixture {
	p := newProjectFixture(t, projectsPythonSite(t), projectFiles{
		".gitignore": ".venv/\ndist/\nbuild/\n*.egg-info/\n__pycache__/\n",
		"pyproject.toml": "[build-system]\nrequires = ['setuptools', 'wheel']\nbuild-backend = 'setuptools.build_meta'\n" +
			"[project]\nname = 'app'\nversion = '1.0'\ndependencies = ['greet']\n[project.scripts]\napp = 'app:main'\n",
		"src/app/__init__.py": "import greet\n\n\ndef main():\n    print(greet.HELLO)\n",
		"test_app.py": "import unittest\n\nimport app\n\n\nclass Test(unittest.TestCase):\n" +
			"    def test_hello(self):\n        self.assertEqual(app.greet.HELLO, 'hello')\n",
	})
	p.write(p.home+"/.config/pip/pip.conf", "[global]\nindex-url = "+projectsURL+"/simple\n")
	p.setenv("PIP_DISABLE_PIP_VERSION_CHECK=1")
	p.cli(0, "config", "set", "sandbox.registrySettings", "python")
	return p
}

// projectsPythonCheck runs the project's tests, and then its script, whose first line names the virtualenv's path.
const projectsPythonCheck = ".venv/bin/python -m unittest -q test_app; .venv/bin/app"

func TestRealProjectWithAVirtualenvOfTheHost(t *testing.T) {
	p := newPythonProjectFixture(t)
	p.sh("python3 -m venv .venv; .venv/bin/pip install -q -e .")
	p.installAndCommit(".venv/bin/pip wheel -q -w dist .; .venv/bin/pip freeze --exclude-editable >requirements.txt; "+projectsPythonCheck,
		"requirements.txt")
	Equal(t, "with no network", p.offline(projectsPythonCheck), "hello")
	Equal(t, "on the host", p.onHost(projectsPythonCheck), "hello")
}

func TestRealProjectWithAVirtualenvOfTheSandbox(t *testing.T) {
	p := newPythonProjectFixture(t)
	p.online("python3 -m venv .venv; .venv/bin/pip install -q -e .", "--workspace-path", "host")
	p.installAndCommit(".venv/bin/pip wheel -q -w dist .; .venv/bin/pip freeze --exclude-editable >requirements.txt; "+projectsPythonCheck,
		"requirements.txt")
	Equal(t, "with no network", p.offline(projectsPythonCheck), "hello")
	Equal(t, "on the host", p.onHost(projectsPythonCheck), "hello")
}

func TestRealProjectWithATemplateFromThePythonRepository(t *testing.T) {
	p := newPythonProjectFixture(t)
	p.createTemplate("library", "--from-repo")
	Equal(t, "the project's script", p.online("command -v app; app; python3 -m pip cache dir", "--use-template", "library"),
		"/home/sandbox/.local/bin/app\nhello\n/home/sandbox/.cache/pip")
}

// mavenPOM returns a project that uses the newest of Debian's versions of each plugin.
func (p *projectFixture) mavenPOM() string {
	plugins := ""
	for _, name := range []string{"resources", "compiler", "surefire", "jar"} {
		version := p.sh("ls /usr/share/maven-repo/org/apache/maven/plugins/maven-$1-plugin | grep '^[0-9]' | sort -V | tail -1", name)
		plugins += fmt.Sprintf("<plugin><artifactId>maven-%s-plugin</artifactId><version>%s</version></plugin>", name, version)
	}
	return fmt.Sprintf(`<project><modelVersion>4.0.0</modelVersion>
		<groupId>test.example</groupId><artifactId>app</artifactId><version>1.0</version>
		<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
		<repositories><repository>%s</repository></repositories>
		<pluginRepositories><pluginRepository>%[1]s</pluginRepository></pluginRepositories>
		<dependencies>
			<dependency><groupId>test.example</groupId><artifactId>greet</artifactId><version>1.0</version></dependency>
			<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency>
		</dependencies>
		<build><plugins>%s</plugins></build></project>`,
		"<id>central</id><url>"+projectsURL+"/maven</url><releases><checksumPolicy>ignore</checksumPolicy></releases>", plugins)
}

func TestRealProjectWithMaven(t *testing.T) {
	p := newProjectFixture(t, projectsMavenSite(t), projectFiles{
		".gitignore": "target/\n",
		// Java reads CA certificates only from a key store.
		".mvn/jvm.config": "-Djavax.net.ssl.trustStore=.mvn/ca.p12 -Djavax.net.ssl.trustStorePassword=public\n",
		"src/main/java/App.java": "public class App { static String hello() throws Exception {\n" +
			"  return new String(App.class.getResourceAsStream(\"/greeting.txt\").readAllBytes()); } }\n",
		"src/test/java/AppTest.java": "public class AppTest { @org.junit.Test public void hello() throws Exception {\n" +
			"  org.junit.Assert.assertEquals(\"hello\", App.hello()); } }\n",
	})
	p.write("pom.xml", p.mavenPOM())
	p.sh(`keytool -importcert -noprompt -file "$1" -keystore .mvn/ca.p12 -storepass public; git add -A; git commit -qm pom`, p.caFile)
	// Every repository is mirrored, because Debian's parent POMs name others.
	const mirror = "<mirrors><mirror><id>central</id><mirrorOf>*</mirrorOf><url>" + projectsURL + "/maven</url></mirror></mirrors>"
	p.write(".mvn/settings.xml", "<settings>"+mirror+"</settings>")

	const check = "mvn --batch-mode --settings .mvn/settings.xml package"
	const passed = "Tests run: 1, Failures: 0, Errors: 0"
	p.installAndCommit(check, ".mvn/settings.xml")
	Contains(t, p.offlineInNewWorktree("MAVEN_OPTS=-Xmx512m "+check+"; ls target"), passed, "app-1.0.jar")

	host, port, err := net.SplitHostPort(p.proxyAddress)
	Must(t, err)
	p.write(p.home+"/settings.xml", fmt.Sprintf("<settings>%s<localRepository>%s/repository</localRepository><proxies><proxy>"+
		"<protocol>https</protocol><host>%s</host><port>%s</port></proxy></proxies></settings>", mirror, p.home, host, port))
	Contains(t, p.onHost("mvn --batch-mode --settings ~/settings.xml package"), passed)
}

func TestRealProjectWithCargo(t *testing.T) {
	p := newProjectFixture(t, projectsCargoSite(t), projectFiles{
		".gitignore":         "target/\n",
		".cargo/config.toml": "[source.crates-io]\nreplace-with = 'test'\n[source.test]\nregistry = 'sparse+" + projectsURL + "/crates/'\n",
		"Cargo.toml":         "[package]\nname = 'app'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\ngreet = '1'\n",
		"src/main.rs":        "fn main() { println!(\"{}\", greet::hello()) }\n#[test]\nfn hello() { assert_eq!(greet::hello(), \"hello\") }\n",
	})
	const check = "cargo build; cargo test"
	p.installAndCommit(check, "Cargo.lock")
	Contains(t, p.offlineInNewWorktree(check), "1 passed")
	Equal(t, "an installed program", p.offline("cargo install --locked --offline --debug --path .; command -v app; app"),
		"/home/sandbox/.local/bin/app\nhello")
	Contains(t, p.onHost("target/debug/app; "+check), "hello", "1 passed")
}

// Each tool asks for its public registry, which the sandbox's own resolver refuses.
func TestRealProjectWithNoHostAllowed(t *testing.T) {
	p := newProjectFixture(t, nil, projectFiles{
		"go.mod":       "module example.test/app\n\ngo 1.21\n",
		"package.json": `{"name": "app", "dependencies": {"greet": "1.0.0"}}`,
		"pom.xml": "<project><modelVersion>4.0.0</modelVersion>" +
			"<groupId>test.example</groupId><artifactId>app</artifactId><version>1.0</version></project>",
		"Cargo.toml":  "[package]\nname = 'app'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\ngreet = '1'\n",
		"src/main.rs": "fn main() {}\n",
	})
	for _, test := range []struct{ command, host, preset string }{
		{"go get example.test/greet", "proxy.golang.org", "@go"},
		{"npm install", "registry.npmjs.org", "@npm"},
		{"pnpm install", "registry.npmjs.org", "@npm"},
		{"pnpm12 install", "registry.npmjs.org", "@npm"},
		{"yarn install", "registry.yarnpkg.com", "@npm"},
		{"python3 -m pip download greet", "pypi.org", "@pypi"},
		{"mvn --batch-mode package", "repo.maven.apache.org", "@maven"},
		{"cargo fetch", "index.crates.io", "@crates"},
	} {
		j := p.startRun("exec 2>&1; ! " + test.command).exits(0)
		Equal(t, "the messages for "+test.command, j.stderr.String(), resolverWarning(test.host, test.preset))
		output := j.stdout.String()
		Equal(t, test.command+" tried again: "+output, regexp.MustCompile(`Retrying|Will retry|tries remaining`).MatchString(output), false)
	}
}
