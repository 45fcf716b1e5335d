package secret

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestIsFileAcceptsCredentialFiles(t *testing.T) {
	t.Parallel()
	const names = `
		.env .ENV.local .envrc app/prod.env .env~ .npmrc a/b/Server.PEM id_rsa id_rsa.bak .ssh/id_work
		.git-credentials .pypirc .pgpass .my.cnf .dev.vars .dev.vars.staging .vault-token release.jks
		release.keystore terraform.tfstate terraform.tfstate.backup terraform.tfstate.1700000000.backup
		prod.auto.tfvars a.tfvars.json .aws/credentials home/.docker/config.json .kube/config kubeconfig
		.cargo/credentials.toml auth.json config/secrets.yml .streamlit/secrets.toml
		client_secret_1.apps.googleusercontent.com.json app-firebase-adminsdk-x.json .gnupg/private-keys-v1.d/a
		.config/gcloud/access_tokens.db .config/gh/hosts.yml .secrets/db
	`
	for name := range strings.FieldsSeq(names) {
		Equal(t, name, IsFile(name), true)
	}
}

func TestIsFileRejectsSimilarNames(t *testing.T) {
	t.Parallel()
	const names = `
		.env.example .env.local.sample example.env prod.example.tfvars terraform.tfvars.example .dev.vars.example
		env.go src/env.d.ts id_rsa.pub id_rsa_test.go config.json docker/config.json config kubeconfig.go
		locales/en/auth.json secrets/store.go secrets.py chart/templates/secrets.yaml .secrets.baseline
		credentials.go android/app/debug.keystore main.tf .terraform.lock.hcl tfstate.go settings.xml
		gradle.properties .yarnrc.yml .azure/pipeline.yml inventory/hosts.yml token notes.bak
	`
	for name := range strings.FieldsSeq(names) {
		Equal(t, name, IsFile(name), false)
	}
}
