package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestUsingATemplate(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		site := StartServer(f, RespondWith("echo installed"))
		f.createTemplate("tools", "--image", f.buildImage("ENV EDITION=own"), "--allow-host", site.Address(),
			"--env", "A=a", "B=b", "--setup-commands",
			"mkdir -p ~/.local/bin; wget -qO ~/.local/bin/tool "+site.URL+"; chmod +x ~/.local/bin/tool",
			`[[ $A = a ]] && echo "$PWD" | tee prepared; cat`)
		f.dir += "/sub"
		j := f.start(f.sandboxCommand("tool; echo $EDITION $A $B $PWD; wget -qO- "+site.URL+" 2>/dev/null || echo closed",
			"--use-template", "tools", "-e", "B=mine")).exits(0)
		Equal(f, "stdout", j.stdout.String(), "installed\nown a mine /workspace/sub\nclosed\n")
		Contains(f, j.stderr.String(), "step 2 of 2\n/workspace\n")
		Equal(f, "what the set-up wrote", f.sh("cat ../prepared"), "/workspace")

		f.createTemplate("broken", "--setup-commands", "echo partial >partial", "echo why; exit 9", "touch third")
		Contains(f, f.cli(125, "sandbox-run", "--quiet", "--keep", "--use-template", "broken", "touch", "ran"),
			"step 2 exited with code 9", "why")
		Equal(f, "after a failure", f.sh("ls .. . | xargs"), ".: b ..: a partial prepared sub")
		f.createTemplate("endless", "--setup-commands", "sleep 600")
		Contains(f, f.cli(124, "sandbox-run", "--timeout", "1s", "--use-template", "endless", "true"),
			"setup of template endless timed out")
		f.assertNoLeftovers()
	})
}

func TestCaptureLeavesTheUsersMountsAlone(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.sh("mkdir ../notes ../m2; echo private >../notes/f; echo original >../m2/f")
	f.createKept("--mount", f.root+"/notes:/home/sandbox/notes")
	f.exec("mkdir ~/.m2; echo template >~/.m2/f; echo fixture >~/.npmrc")
	f.cli(0, "templates", "capture", "box", "mounted", "--include", "~/.npmrc")
	f.killAndCheck()
	Equal(t, "the template", f.runInSandbox("cat ~/.m2/f ~/.npmrc; ls ~", "--use-template", "mounted"), "template\nfixture")
	for _, mode := range []string{"ro", "rw"} {
		Equal(t, "under a mount",
			f.runInSandbox("cat ~/.m2/f", "--use-template", "mounted", "--mount", f.root+"/m2:/home/sandbox/.m2:"+mode), "original")
	}
}

func TestCaptureOfVolumesChangedFileTypesAndAnEarlierCapture(t *testing.T) {
	f := newFixture(t)
	f.createKept("--user", "0", "--workspace", "copy", "--image", f.buildImage("RUN mkdir /data; echo old >/data/v\nVOLUME /data"))
	f.exec("echo new >/data/v; rm -r /usr/share/git-core /bin/vi; ln -s /opt /usr/share/git-core; " +
		"mkdir -m 1777 /bin/vi; touch /bin/vi/f ~/gone")
	f.cli(0, "templates", "capture", "box", "first", "--path", "/data")
	f.killAndCheck()
	f.createKept("--user", "0", "--workspace", "copy", "--use-template", "first")
	f.exec("rm ~/gone")
	f.cli(0, "templates", "capture", "box", "second")
	f.killAndCheck()
	Equal(t, "the second capture",
		f.runInSandbox("cat /data/v; readlink /usr/share/git-core; stat -c %a /bin/vi; ls /bin/vi; ls ~", "--use-template", "second"),
		"new\n/opt\n1777\nf")
	first := f.docker("inspect", "--format", "{{.Id}}", f.sh(`parallel-cc templates show first | awk '$1 == "image" {print $2}'`))
	f.sh("parallel-cc templates delete -f first; parallel-cc templates delete -f second")
	Equal(t, "the first capture's image remains", strings.Contains(f.docker("images", "--all", "--quiet", "--no-trunc"), first), false)
}

// A captured template has the sandbox's files and no secrets, works in both workspace modes, and can be deleted with
// its image.
func TestCapture(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		const secret = "dummy-token-0123456789"
		base := f.buildImage("RUN mkdir -m 777 /srv /data; touch /srv/old; chmod 666 /srv/old\nENV EDITION=" +
			strings.Repeat("x", f.uid()%7+1))
		f.createTemplate("slow", "--image", base, "--env", "MODE=fast", "MY_PASSWORD=in-the-template",
			"--setup-commands", "echo ran >>/workspace/setups")
		f.sh("mkdir ../data; echo mounted >../data/file")
		f.createKept("--use-template", "slow", "-e", "NPM_TOKEN="+secret, "-e", "PLAIN=passed",
			"--mount", f.root+"/data:/data", "--label", "mine=1")
		f.exec(`rm /srv/old; echo tool >/srv/tool; chmod 6755 /srv/tool; env >/srv/dump; touch /tmp/passing ~/.cache/cached
			mkdir -p ~/.local/bin ~/.ssh deps/lib; echo 'echo hi' >~/.local/bin/hi; ` +
			`chmod 700 ~/.local/bin/hi; echo key >~/.ssh/id_ed25519; echo login >~/.npmrc
			echo dep >deps/lib/dep; ln -s lib/dep deps/link`)
		Contains(f, f.cli(1, "templates", "capture", "box", "ready", "--path", "absent"), "does not exist")
		Contains(f, f.cli(0, "templates", "capture", "box", "ready", "--path", "deps", "--path", "/data"),
			"/srv/dump", ".npmrc", ".ssh/id_ed25519")
		Contains(f, f.cli(1, "templates", "capture", "box", "ready"), "already exists")
		f.killAndCheck()
		image := f.sh(`parallel-cc templates show ready | awk '$1 == "image" {print $2}'`)
		Equal(f, "the image under plain docker run",
			f.docker("run", "--rm", "--network", "none", image,
				"sh", "-c", "cat /workspace/deps/link /data/file; find /srv /tmp /home -type f | sort; stat -c %a /srv/tool"),
			"dep\nmounted\n/home/sandbox/.local/bin/hi\n/srv/tool\n755")
		// The containerd image store saves its layers compressed.
		f.sh(`mkdir ../saved; docker save "$1" | tar -x -C ../saved; find ../saved -type f -exec gzip -dcf {} + >../unpacked`, image)
		Equal(f, "a captured file in the layers", f.sh(`grep -ac "echo hi" ../unpacked`) != "0", true)
		Equal(f, "secrets in the image", f.sh(`grep -ac -e "$1" -e in-the-template -e PLAIN=passed ../unpacked || true`, secret), "0")

		for _, mode := range []string{"bind", "copy"} {
			f.sh("rm -r deps")
			Equal(f, "in a "+mode,
				f.runQuietly("hi; cat deps/link /data/file /srv/tool; echo $MODE ${PLAIN:-none}; touch deps/lib/more",
					"--use-template", "ready", "--workspace", mode), "hi\ndep\nmounted\ntool\nfast none")
		}
		f.sh("echo mine >deps/lib/dep")
		Equal(f, "the checkout's own files", f.runInSandbox("cat deps/link; cat setups", "--use-template", "ready"), "mine\nran")

		f.cli(0, "templates", "delete", "--force", "ready")
		f.cli(0, "templates", "delete", "--force", "slow")
		Equal(f, "the images", f.docker("images", "--quiet", image)+f.runInSandbox("ls /srv", "--image", base), "old")
		f.assertNoLeftovers()
	})
}

func TestPublishAndFetch(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t)
	f.useEngine(engine)
	f.prefix = engine.NsenterPrefix("net")
	f.createKept()
	f.exec("echo shared >~/file")
	f.cli(0, "templates", "capture", "box", "Ready.1", "--description", "for the team")
	f.killAndCheck()
	assertBothFail := func(want ...string) {
		t.Helper()
		Contains(t, f.cli(1, "templates", "publish", "Ready.1"), want...)
		Contains(t, f.cli(1, "templates", "fetch", "other"), want...)
	}
	assertBothFail("no registry is configured", "SANDBOX_TEMPLATE_REGISTRY")
	f.setenv("SANDBOX_TEMPLATE_REGISTRY=127.0.0.1:5000", "SANDBOX_TEMPLATE_REPOSITORY=team/templates")
	Contains(t, f.cli(1, "templates", "fetch", "other"), "cannot reach the registry")
	f.serveRegistry(engine)
	assertBothFail("the registry denied access", "docker login")
	f.setenv("SANDBOX_TEMPLATE_REGISTRY_AUTH=dev:wrong-password")
	assertBothFail("the registry denied access")
	f.setenv("SANDBOX_TEMPLATE_REGISTRY_AUTH=" + base64.StdEncoding.EncodeToString([]byte("dev:"+registryPassword)))
	Contains(t, f.cli(1, "templates", "fetch", "x509-authentication"), "not found in the registry")
	Contains(t, f.cli(1, "templates", "publish", "node-20-typescript"), "not captured from a sandbox")
	Contains(t, f.cli(0, "templates", "publish", "Ready.1"), "127.0.0.1:5000/team/templates:ready.1")

	f.cli(0, "templates", "delete", "--json", "Ready.1")
	Equal(t, "images", f.docker("images", "--format", "{{.Repository}}:{{.Tag}}"), Image)
	f.setenv("SANDBOX_TEMPLATE_REGISTRY_AUTH=")
	f.sh(`echo "$1" | docker login --username dev --password-stdin 127.0.0.1:5000
		docker tag "$2" 127.0.0.1:5000/team/templates:plain; docker push 127.0.0.1:5000/team/templates:plain`, registryPassword, Image)
	Contains(t, f.cli(1, "templates", "fetch", "plain"), "not a template")
	Contains(t, f.cli(0, "templates", "fetch", "Ready.1", "--json"), "for the team")
	Equal(t, "a run with the fetched template", f.runInSandbox("cat ~/file", "--use-template", "ready.1"), "shared")
	f.assertNoLeftovers()
}

// makeStubPackages is a script that fills the directory site with a stub of each npm and Python package that the
// built-in templates install. Each stub's program prints the package's name.
const makeStubPackages = `mkdir -p site/package; cd site
	for name in typescript eslint prettier next playwright; do
		printf '#!/bin/sh\necho %s "$@"' $name >package/bin
		about="\"name\":\"$name\",\"version\":\"1.0.0\",\"bin\":{\"$name\":\"bin\"}"
		echo "{$about}" >package/package.json; tar -czf $name.tgz package
		echo "{\"dist-tags\":{\"latest\":\"1.0.0\"},` +
	`\"versions\":{\"1.0.0\":{$about,\"dist\":{\"tarball\":\"https://registry.npmjs.org/$name.tgz\"}}}}" >$name
	done
	for name in fastapi uvicorn pytest pytest-asyncio ruff mypy httpx; do
		module=${name/-/_}; info=$module-1.0.dist-info; mkdir -p $info simple/$name
		echo "def main(): print('$name')" >$module.py; touch $info/RECORD
		printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1.0\n' $name >$info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
		printf '[console_scripts]\n%s = %s:main\n' $name $module >$info/entry_points.txt
		/usr/bin/python3 -m zipfile -c $module-1.0-py3-none-any.whl $module.py $info
		echo "<a href=\"https://files.pythonhosted.org/$module-1.0-py3-none-any.whl\">w</a>" >simple/$name/index.html
	done`

func TestTheBuiltInTemplatesNeedNoRoot(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.sh(`echo '{"dependencies": {"eslint": "1"}}' >package.json; cd ..; ` + makeStubPackages)
	origin, caFile := StartTLS(t, f.siteHandler(), "registry.npmjs.org", "pypi.org", "files.pythonhosted.org")
	Write(t, f.root+"/authority", Read(t, caFile))
	f.setenv("https_proxy="+StartServer(t, ConnectProxy(origin.Address())).URL, "SSL_CERT_FILE="+f.root+"/authority")
	use := func(name, script string) *job {
		return f.start(f.sandboxCommand(script, append(hostToolFlags(t), "--use-template", name, "--no-cache")...)).exits(0)
	}
	Equal(t, "node", use("node-20-typescript", "typescript; prettier; ls node_modules; echo $NODE_ENV").stdout.String(),
		"typescript\nprettier\neslint\ndevelopment\n")
	Equal(t, "python", use("python-3.12-fastapi", "ruff; python3 -c 'import fastapi'; echo $PYTHONUNBUFFERED").stdout.String(), "ruff\n1\n")
	j := use("full-stack-nextjs", "next")
	Contains(t, j.stdout.String()+j.stderr.String(), "next\n", "playwright install chromium")
}
