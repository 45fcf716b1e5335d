// Package secret recognises the files and variables that hold credentials, and masks their values in output.
package secret

import (
	"path"
	"slices"
	"strings"
)

// IsFile reports whether a file holds credentials, judging by its slash-separated path. Letter case is ignored.
//
// A matching file is hidden from agents and left out of the commits that this program makes. So a name is listed only
// if projects rarely use it for source code: auth.json can also be a translation, and a directory named secrets is
// often a package. This function runs for every file of a checkout, so it compares names instead of matching globs.
func IsFile(name string) bool {
	name = trimBackupSuffix(strings.ToLower(name))
	base := path.Base(name)
	if isConflictBackup(name) {
		return true
	}
	if isSample(base) {
		return false
	}
	return hasSecretName(base) || hasSecretExtension(base) || hasSecretPrefix(base) || isInToolDirectory(name)
}

// MayBePublic reports whether a file has an extension that certificates and public keys share with private keys.
func MayBePublic(name string) bool {
	return slices.Contains([]string{".pem", ".key", ".jks", ".keystore"}, strings.ToLower(path.Ext(name)))
}

func trimBackupSuffix(name string) string {
	name = strings.TrimSuffix(name, "~")
	extension := path.Ext(name)
	switch extension {
	case ".bak", ".backup", ".old", ".orig", ".save":
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// isConflictBackup reports whether a path contains NAME.host-ID, the name under which `sandbox apply --force` keeps the
// user's side of a conflict. The rules that hid or ignored NAME do not match the new name, so every such backup counts
// as secret. A backup can be a directory, so the whole path is searched.
func isConflictBackup(name string) bool {
	const idLength = 8
	for {
		_, rest, found := strings.Cut(name, ".host-")
		if !found || len(rest) < idLength {
			return false
		}
		if isLowerHex(rest[:idLength]) {
			return true
		}
		name = rest
	}
}

func isLowerHex(text string) bool {
	return strings.Trim(text, "0123456789abcdef") == ""
}

// isSample reports whether a file is named as an example, like .env.example, example.env or prod.example.tfvars.
func isSample(base string) bool {
	extension := path.Ext(base)
	if isSampleWord(strings.TrimPrefix(extension, ".")) {
		return true
	}
	if extension != ".env" && extension != ".tfvars" {
		return false
	}
	stem := strings.TrimSuffix(base, extension)
	lastWord := stem[strings.LastIndexAny(stem, ".-_")+1:]
	return isSampleWord(lastWord)
}

func isSampleWord(word string) bool {
	return word == "example" || word == "sample" || word == "template" || word == "dist"
}

func hasSecretName(base string) bool {
	switch base {
	case // Git, HTTP and SSH
		".git-credentials", ".gitcookies", ".netrc", "_netrc", ".authinfo", ".htpasswd",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk",
		// Package and image registries
		".npmrc", ".pypirc", ".dockercfg", ".dockerconfigjson",
		// Databases
		".pgpass", "pgpass.conf", ".pg_service.conf", ".my.cnf", ".mylogin.cnf", ".databrickscfg",
		// Clouds
		".boto", ".s3cfg", ".passwd-s3fs", "rclone.conf", ".rclone.conf", "application_default_credentials.json",
		"service-account.json", "service_account.json", "service-account-key.json", "serviceaccountkey.json",
		"local.settings.json",
		// Infrastructure
		"kubeconfig", "kubeconfig.yaml", "kubeconfig.yml", "talosconfig",
		".terraformrc", "terraform.rc", "credentials.tfrc.json",
		".vault-token", ".vault_pass", ".vault_pass.txt", ".vault-pass", ".vault_password", ".vault-password",
		// Applications and other tools
		"credentials.json", ".credentials.json", "credentials.toml", ".secrets", "secrets.toml", ".secrets.toml",
		".dev.vars", ".flaskenv", ".sentryclirc", "kaggle.json":
		return true
	}
	return false
}

func hasSecretExtension(base string) bool {
	switch path.Ext(base) {
	case ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".kdbx", ".keytab", ".ovpn",
		".kubeconfig", ".tfstate", ".tfvars", ".tfplan":
		return true
	case ".env":
		// go.env holds the defaults of a Go toolchain.
		return base != "go.env"
	case ".keystore":
		// Android's debug keystore has a published password, and projects commit it.
		return base != "debug.keystore"
	}
	return strings.Contains(base, ".tfstate.") || strings.HasSuffix(base, ".tfvars.json")
}

func hasSecretPrefix(base string) bool {
	if strings.HasPrefix(base, ".env") || strings.HasPrefix(base, ".dev.vars.") {
		return true
	}
	if path.Ext(base) != ".json" {
		return false
	}
	// Google's consoles and actions generate these names, with an id as the rest of the name.
	return strings.HasPrefix(base, "client_secret") || strings.HasPrefix(base, "gha-creds-") ||
		strings.Contains(base, "-firebase-adminsdk-")
}

// isInToolDirectory reports whether a file is secret because of its directory, although its own name is ordinary.
func isInToolDirectory(name string) bool {
	base := path.Base(name)
	parent := path.Base(path.Dir(name))
	switch parent + "/" + base {
	case ".aws/credentials", ".docker/config.json", "containers/auth.json", ".kube/config", ".oci/config",
		".azure/accesstokens.json", ".azure/msal_token_cache.json", ".azure/service_principal_entries.json",
		".cargo/credentials", ".gem/credentials",
		".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
		"./auth.json", ".composer/auth.json", "pypoetry/auth.toml", ".dbt/profiles.yml", "git/credentials",
		"gh/hosts.yml", "huggingface/token", ".codex/auth.json":
		return true
	}
	switch base {
	case "secrets.json", "secrets.yaml", "secrets.yml":
		// The templates of a Helm chart are source code.
		return parent != "templates"
	}
	if parent == ".ssh" && strings.HasPrefix(base, "id_") {
		return true
	}
	return IsDir(path.Dir(name))
}

// IsDir reports whether everything in a directory counts as secret.
func IsDir(name string) bool {
	rooted := "/" + strings.ToLower(name) + "/"
	secretDirs := []string{"/.gnupg/", "/.secrets/", "/.config/gcloud/", "/.aws/sso/cache/", "/.aws/cli/cache/"}
	return slices.ContainsFunc(secretDirs, func(dir string) bool { return strings.Contains(rooted, dir) })
}
