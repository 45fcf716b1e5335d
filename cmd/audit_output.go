package cmd

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/audit"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/terminal"
)

// Limits on what is printed of a report. The JSON document has more.
const (
	maxPrintedFiles      = 25
	maxPrintedOthers     = 10
	maxPrintedNameLength = 120
)

const (
	unknownAuditPart = "not known: the run has not finished, was cut short, or left files that cannot be listed"
	riskyHeadline    = "once they are applied, the host may run these files or load settings from them"
)

// printRunAudit prints the report of an audited run, and does nothing for any other. It comes after the command's
// output, so that nothing of the command's can overwrite it. err is the failure of the run itself, if any.
func printRunAudit(log *terminal.Printer, result run.Result, err error) {
	report := result.Changes.Audit
	if report == nil {
		return
	}
	log.ResetDisplay()
	printAudit(log, report)
	if report.Files != nil {
		printRisky(log, report.Files.Risky)
	}
	switch {
	case err != nil: // The error says what has become of the changes.
	case result.Changes.Pending:
		log.Reportf("nothing was applied; %s", sandbox.PendingChangesMessage(result.Session))
	default:
		log.Reportf("the command left no changes to apply")
	}
}

// printAudit prints a report on stderr, apart from its risky files.
func printAudit(log *terminal.Printer, report *audit.Report) {
	log.Reportf("audit report\n%s", auditRows(report).text())
}

// printRisky warns of the files that the host would run, if there are any.
func printRisky(log *terminal.Printer, groups []audit.RiskyGroup) {
	if len(groups) > 0 {
		log.Alertf("%s\n%s", riskyHeadline, riskyRows(groups).text())
	}
}

// writeAudit writes a whole report as the last part of a command's output. report may be nil.
func writeAudit(out io.Writer, report *audit.Report) error {
	if report == nil {
		return nil
	}
	text := "\naudit report\n" + auditRows(report).String()
	if report.Files != nil && len(report.Files.Risky) > 0 {
		text += "\n" + riskyHeadline + "\n" + riskyRows(report.Files.Risky).String()
	}
	_, err := io.WriteString(out, text)
	return err
}

// text returns the table without its last newline, for use in a message.
func (t table) text() string { return strings.TrimSuffix(t.String(), "\n") }

// addSection appends a row for each line, and gives the first row the title. It does nothing if there are no lines.
func (t *table) addSection(title string, lines ...string) {
	for _, line := range lines {
		t.add(title, line)
		title = ""
	}
}

func auditRows(report *audit.Report) table {
	return slices.Concat(
		auditFileRows(report.Files),
		auditHomeRows(report.Home),
		auditNetworkRows(report.Network),
		auditSecretRows(report.Secrets),
	)
}

func auditFileRows(files *audit.Files) table {
	if files == nil {
		return table{{"files", unknownAuditPart}}
	}
	var rows table
	rows.addSection("created", orNone(fileLines(files.Created, "", maxPrintedFiles))...)
	rows.addSection("changed", orNone(fileLines(files.Changed, "", maxPrintedFiles))...)
	rows.addSection("deleted", orNone(fileLines(files.Deleted, "", maxPrintedFiles))...)
	return append(rows, gitRows(files.Git)...)
}

func gitRows(git audit.Git) table {
	var commits []string
	for _, commit := range git.Commits[:min(len(git.Commits), maxPrintedFiles)] {
		subject := strconv.Quote(audit.Abbreviate(commit.Subject, maxPrintedNameLength))
		commits = append(commits, fmt.Sprintf("%.7s %s", commit.ID, escapeSpaceRuns(subject)))
	}
	var rows table
	rows.addSection("commits", withRest(commits, git.TotalCommits-len(commits))...)
	rows.addSection("refs", fileLines(git.Refs, "", maxPrintedOthers)...)
	rows.addSection("staged", fileLines(git.Staged, "", maxPrintedOthers)...)
	rows.addSection("changed only in git", fileLines(git.OnlyInGit, "", maxPrintedOthers)...)
	rows.addSection("in git, never applied", fileLines(git.Dropped, "", maxPrintedOthers)...)
	if git.Error != "" {
		rows.add("git", "the commits could not all be read: "+escapeSpaceRuns(strconv.Quote(git.Error)))
	}
	return rows
}

func auditHomeRows(home *audit.Home) table {
	if home == nil {
		return table{{"HOME", unknownAuditPart}}
	}
	var rows table
	rows.addSection("written to HOME", orNone(fileLines(home.Written, "~/", maxPrintedFiles))...)
	rows.addSection("deleted in HOME", fileLines(home.Deleted, "~/", maxPrintedOthers)...)
	return rows
}

func auditNetworkRows(network *audit.Network) table {
	if network == nil {
		return table{{"hosts", "not known: the run has not finished, or was killed"}}
	}
	var rows table
	rows.addSection("hosts reached", orNone(hostLines(network.Allowed))...)
	rows.addSection("hosts refused", orNone(hostLines(network.Refused))...)
	if network.Unlisted > 0 {
		rows.add("other hosts", countOf(network.Unlisted, "request")+" that did not fit in the lists")
	}
	rows.addSection("hosts via a broker", network.Brokered...)
	return rows
}

func auditSecretRows(secrets *audit.Secrets) table {
	if secrets == nil {
		return nil
	}
	var rows table
	rows.addSection("secrets withheld", orNone(fileLines(secrets.Withheld, "", maxPrintedOthers))...)
	rows.addSection("secrets readable", fileLines(secrets.Readable, "", maxPrintedOthers)...)
	return rows
}

func riskyRows(groups []audit.RiskyGroup) table {
	var rows table
	for _, group := range groups {
		rows.addSection(group.Kind.Description(), fileLines(group.FileList, "", maxPrintedOthers)...)
	}
	return rows
}

// fileLines returns a line for each of at most limit entries, whose relative paths get a prefix.
func fileLines(list audit.FileList, prefix string, limit int) []string {
	list = list.Shorten(limit)
	var lines []string
	for _, entry := range list.Entries {
		var notes []string
		if entry.Files > 0 {
			notes = append(notes, countOf(entry.Files, "file"))
		}
		if entry.Ignored {
			notes = append(notes, "ignored")
		}
		line := quoteName(prefix + entry.Path)
		if path.IsAbs(entry.Path) {
			line = quoteName(entry.Path)
		}
		if len(notes) > 0 {
			line += " (" + strings.Join(notes, ", ") + ")"
		}
		lines = append(lines, line)
	}
	return withRest(lines, list.Unlisted())
}

func hostLines(destinations []proxy.Destination) []string {
	var lines []string
	for _, destination := range destinations[:min(len(destinations), maxPrintedFiles)] {
		lines = append(lines, quoteName(destination.String())+" ("+countOf(destination.Count, "request")+")")
	}
	return withRest(lines, len(destinations)-len(lines))
}

func withRest(lines []string, rest int) []string {
	if rest <= 0 {
		return lines
	}
	return append(lines, fmt.Sprintf("(and %d more)", rest))
}

func orNone(lines []string) []string {
	if len(lines) == 0 {
		return []string{"(none)"}
	}
	return lines
}

// quoteName formats a name that a sandbox chose. It quotes a name that could pass for a note, for several names or for
// another line.
func quoteName(name string) string {
	name = audit.Abbreviate(name, maxPrintedNameLength)
	quoted := strconv.Quote(name)
	if quoted[1:len(quoted)-1] == name && !strings.ContainsAny(name, " (),") {
		return name
	}
	return escapeSpaceRuns(quoted)
}

// escapeSpaceRuns keeps quoted text from padding itself to the edge of the terminal, or to the next column.
func escapeSpaceRuns(quoted string) string { return strings.ReplaceAll(quoted, "  ", ` \x20`) }
