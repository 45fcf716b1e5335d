package budget

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// dollar is a reply that costs one.
func dollar() Usage { return Usage{Model: "claude-opus-5", Tokens: Tokens{Output: 40_000}} }

func spend(t *testing.T, a *Account) {
	bill, err := a.Open()
	if err != nil {
		t.Error(err)
		return
	}
	bill.Set(Usage{Model: "claude-opus-5", Tokens: Tokens{Output: 1}})
	bill.Set(dollar())
}

func TestTheLedgerOfVersion1Opens(t *testing.T) {
	ledger := Ledger{filepath.Join(Root(t), "testdata", "formats", "spend-v1")}
	wednesday := time.Date(2026, 12, 2, 12, 0, 0, 0, time.UTC).In(time.FixedZone("", 14*3600))
	for period, want := range map[Period]string{
		Daily:   "2026-12-02 0.5: ccc 0.5 0 RUNNING",
		Weekly:  "2026-11-30 3.5: ccc 0.5 0 RUNNING bbb 3 5 TIMEOUT",
		Monthly: "2026-12-01 1.5: ccc 0.5 0 RUNNING bbb 3 5 TIMEOUT",
	} {
		report, err := ledger.Report(period, wednesday)
		Must(t, err)
		got := fmt.Sprint(report.Start.Format(time.DateOnly), " ", report.Spent, ":")
		for _, s := range report.Sessions {
			got += fmt.Sprintf(" %s %v %v %s", s.Sandbox, s.Cost, s.Limit, s.Status)
		}
		Equal(t, string(period), got, want)
	}
}

func TestRunsShareTheLedger(t *testing.T) {
	ledger, now := Ledger{t.TempDir()}, time.Now()
	var said Buffer
	account := func(name string) *Account {
		a := NewAccount(ledger, Limits{Monthly: 160, Thresholds: []float64{0.8, 0.5}}, ListPrices(), &said)
		a.now = func() time.Time { return now }
		Must(t, a.Begin(name, ""))
		return a
	}
	Write(t, ledger.file(now), `{"version":1,"usd":9`) // as a crash leaves it
	var runs sync.WaitGroup
	for i := range 8 {
		a := account(fmt.Sprint(i))
		runs.Go(func() {
			for range 20 {
				spend(t, a)
			}
		})
	}
	runs.Wait()
	report, err := ledger.Report(Monthly, now)
	Must(t, err)
	Equal(t, "spent, sessions and damaged lines", fmt.Sprint(report.Spent, len(report.Sessions), report.Damaged), "160 8 1")
	Contains(t, said.String(), "80% of the monthly budget of $160.00")

	late := account("late")
	_, exceeded := errors.AsType[*ExceededError](late.Check())
	Equal(t, "exceeded", exceeded, true)
	now = Monthly.Start(now).AddDate(0, 1, 0)
	Must(t, late.Check())
}

func TestALimitThatCannotBeKeptRefuses(t *testing.T) {
	ledger := Ledger{t.TempDir()}
	a := NewAccount(ledger, Limits{Monthly: 10}, ListPrices(), &Buffer{})
	Write(t, ledger.file(time.Now()), "{\"version\":2}\n")
	Contains(t, fmt.Sprint(a.Check()), "newer parallel-cc")

	Must(t, os.Remove(ledger.file(time.Now())))
	bill, err := a.Open()
	Must(t, err)
	Must(t, os.Mkdir(ledger.file(time.Now()), 0o700))
	bill.Set(dollar())
	Contains(t, fmt.Sprint(a.Check()), "write the spend ledger")
}

func TestEachThresholdWarnsOnce(t *testing.T) {
	var said Buffer
	a := NewAccount(Ledger{t.TempDir()}, Limits{Session: 10, Thresholds: []float64{0.3, 0.7}}, ListPrices(), &said)
	Must(t, a.Begin("session", ""))
	for range 10 {
		spend(t, a)
	}
	Equal(t, "warnings", said.String(), "warning: 30% of the budget of $10.00 has been reached: $3.00 is spent\nwarning: 70% of the budget of $10.00 has been reached: $7.00 is spent\n")
	Contains(t, fmt.Sprint(a.Check()), "used up")
}

func TestPricesCanBeOverridden(t *testing.T) {
	own, err := ParsePrice("Claude-Opus-5 = input:100, Output:200, cache_write_1h:1")
	Must(t, err)
	table := append(ListPrices(), own)
	million := Usage{Tokens: Tokens{1e6, 1e6, 1e6, 1e6, 1e6}}
	price, known := table.find("claude-opus-5-20260101")
	Equal(t, "its cost", fmt.Sprint(known, price.of(million)), fmt.Sprint(true, 100+200+10+125+1))
	price, known = table.find("claude-opus-5-9")
	Equal(t, "an unknown one's", fmt.Sprint(known, price.of(million)), fmt.Sprint(false, 100+200+10+125+30))
	for bad := range strings.FieldsSeq("m m= =input:1,output:1 m=input:1 m=input:1,output:-1 m=input:NaN,output:1 m=input:Inf,output:1 m=input:1,output:1,other:1 m=1,2") {
		if _, err := ParsePrice(bad); err == nil {
			t.Errorf("%q is taken for a price", bad)
		}
	}
}
