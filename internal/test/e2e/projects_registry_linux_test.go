//go:build projects

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// projectsHost is the name of the registry that the projects use. Only the mock proxy of a projectFixture knows it.
const projectsHost = "packages.test"

const projectsURL = "https://" + projectsHost

// projectFiles holds the contents of files by their slash-separated names.
type projectFiles map[string]string

// projectsHandler serves site by path, and Debian's Maven repository below /maven.
func projectsHandler(site projectFiles) http.HandlerFunc {
	maven := http.StripPrefix("/maven", http.FileServer(http.Dir("/usr/share/maven-repo")))
	return func(w http.ResponseWriter, r *http.Request) {
		content, found := site[strings.TrimPrefix(r.URL.Path, "/")]
		if !found {
			maven.ServeHTTP(w, r)
			return
		}
		if strings.HasPrefix(content, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		_, _ = io.WriteString(w, content)
	}
}

// tarGz returns an archive of the files below the directory top.
func (files projectFiles) tarGz(t *testing.T, top string) string {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		Must(t, archive.WriteHeader(&tar.Header{Name: top + "/" + name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := io.WriteString(archive, files[name])
		Must(t, err)
	}
	Must(t, archive.Close())
	Must(t, compressor.Close())
	return buffer.String()
}

// zip returns an archive of the files, with a prefix before each name.
func (files projectFiles) zip(t *testing.T, prefix string) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := archive.Create(prefix + name)
		Must(t, err)
		_, err = io.WriteString(w, files[name])
		Must(t, err)
	}
	Must(t, archive.Close())
	return buffer.String()
}

// projectsGoSite returns a module proxy with the module example.test/greet, which has a program too.
func projectsGoSite(t *testing.T) projectFiles {
	module := projectFiles{
		"go.mod":            "module example.test/greet\n\ngo 1.21\n",
		"greet.go":          "package greet\n\nfunc Hello() string { return \"hello\" }\n",
		"cmd/greet/main.go": "package main\n\nimport \"os\"\n\nfunc main() { os.Stdout.WriteString(\"hello\\n\") }\n",
	}
	const dir = "go/example.test/greet/@v/"
	return projectFiles{
		dir + "list":        "v1.0.0\n",
		dir + "v1.0.0.info": `{"Version":"v1.0.0"}`,
		dir + "v1.0.0.mod":  module["go.mod"],
		dir + "v1.0.0.zip":  module.zip(t, "example.test/greet@v1.0.0/"),
	}
}

// projectsNPMSite returns an npm registry with the real husky, and with the packages greet, second and third.
func projectsNPMSite(t *testing.T) projectFiles {
	site := projectFiles{}
	publish := func(name, version, bin string, files projectFiles) {
		tarball := fmt.Sprintf("npm/%s/-/%[1]s-%s.tgz", name, version)
		site[tarball] = files.tarGz(t, "package")
		sum := sha512.Sum512([]byte(site[tarball]))
		site["npm/"+name] = fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":%[2]q},"time":{%[2]q:"2020-01-01T00:00:00Z"},`+
			`"versions":{%[2]q:{"name":%[1]q,"version":%[2]q,"bin":{%[1]q:%[3]q},`+
			`"dist":{"tarball":"%[4]s/%[5]s","integrity":"sha512-%[6]s"}}}}`,
			name, version, bin, projectsURL, tarball, base64.StdEncoding.EncodeToString(sum[:]))
	}
	for _, name := range []string{"greet", "second", "third"} {
		publish(name, "1.0.0", "cli.js", projectFiles{
			"package.json": fmt.Sprintf(`{"name":%q,"version":"1.0.0","bin":{%[1]q:"cli.js"}}`, name),
			"index.js":     "module.exports = 'hello'\n",
			"cli.js":       "#!/usr/bin/env node\nconsole.log('hello')\n",
		})
	}
	husky := projectFiles{}
	dir := os.Getenv("PARALLEL_CC_TEST_HUSKY")
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			husky[name] = Read(t, filepath.Join(dir, name))
		}
		return err
	}))
	publish("husky", "9.1.7", "bin.js", husky)
	return site
}

// projectsPythonSite returns an index with the package greet, and with Debian's wheels of setuptools and wheel.
func projectsPythonSite(t *testing.T) projectFiles {
	const info = "greet-1.0.dist-info/"
	wheels := projectFiles{"greet-1.0-py3-none-any.whl": projectFiles{
		"greet.py":                "HELLO = 'hello'\n\n\ndef main():\n    print(HELLO)\n",
		info + "METADATA":         "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
		info + "RECORD":           "",
	}.zip(t, "")}
	fromDebian, err := filepath.Glob("/usr/share/python-wheels/*.whl")
	Must(t, err)
	for _, file := range fromDebian {
		wheels[filepath.Base(file)] = Read(t, file)
	}
	site := projectFiles{}
	for file, content := range wheels {
		name, _, _ := strings.Cut(file, "-")
		site["wheels/"+file] = content
		site["simple/"+name+"/"] = fmt.Sprintf(`<!DOCTYPE html><a href="/wheels/%s">%[1]s</a>`, file)
	}
	return site
}

// projectsCargoSite returns a sparse registry with the crate greet, which has a program too.
func projectsCargoSite(t *testing.T) projectFiles {
	crate := projectFiles{
		"Cargo.toml":  "[package]\nname = \"greet\"\nversion = \"1.0.0\"\nedition = \"2021\"\n",
		"src/lib.rs":  "pub fn hello() -> &'static str { \"hello\" }\n",
		"src/main.rs": "fn main() { println!(\"{}\", greet::hello()) }\n",
	}.tarGz(t, "greet-1.0.0")
	return projectFiles{
		"crates/config.json":                `{"dl":"` + projectsURL + `/crates/files"}`,
		"crates/files/greet/1.0.0/download": crate,
		"crates/gr/ee/greet": fmt.Sprintf(
			`{"name":"greet","vers":"1.0.0","deps":[],"features":{},"yanked":false,"cksum":"%x"}`, sha256.Sum256([]byte(crate))),
	}
}

// projectsMavenSite returns the artifact test.example:greet, whose jar holds one resource.
func projectsMavenSite(t *testing.T) projectFiles {
	const base = "maven/test/example/greet/1.0/greet-1.0"
	return projectFiles{
		base + ".pom": "<project><modelVersion>4.0.0</modelVersion>" +
			"<groupId>test.example</groupId><artifactId>greet</artifactId><version>1.0</version></project>",
		base + ".jar": projectFiles{"greeting.txt": "hello"}.zip(t, ""),
	}
}
