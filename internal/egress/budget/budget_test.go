package budget

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"parallel-cc/internal/hint"
	. "parallel-cc/internal/test/testrig"
)

// spendDollar bills one dollar in two steps, as a streamed response does. It may be called from any goroutine.
func spendDollar(t *testing.T, account *Account) {
	bill, err := account.OpenBill()
	if err != nil {
		t.Error(err)
		return
	}
	bill.Set(Charge{USD: 0.000025, Tokens: Tokens{Output: 1}})
	bill.Set(Charge{USD: 1, Tokens: Tokens{Output: 40_000}})
}

func TestReportReadsLedgerVersion1(t *testing.T) {
	t.Parallel()
	ledger := Ledger{Dir: filepath.Join(ModuleRoot(t), "testdata", "formats", "spend-v1")}
	wednesday := time.Date(2026, 12, 2, 12, 0, 0, 0, time.UTC).In(time.FixedZone("", 14*3600))
	for period, want := range map[Period]string{
		Daily:   "2026-12-02 0.5: ccc 0.5 0 RUNNING",
		Weekly:  "2026-11-30 3.5: ccc 0.5 0 RUNNING bbb 3 5 TIMEOUT",
		Monthly: "2026-12-01 1.5: ccc 0.5 0 RUNNING bbb 3 5 TIMEOUT",
	} {
		report, err := ledger.Report(period, wednesday)
		Must(t, err)
		got := fmt.Sprint(report.Start.Format(time.DateOnly), " ", report.Spent, ":")
		for _, session := range report.Sessions {
			got += fmt.Sprintf(" %s %v %v %s", session.Sandbox, session.Cost, session.Limit, session.Status)
		}
		Equal(t, string(period), got, want)
	}
}

func TestConcurrentRunsShareTheMonthlyLimit(t *testing.T) {
	t.Parallel()
	ledger := Ledger{Dir: t.TempDir()}
	now := time.Now()
	var log Buffer
	begin := func(session string) *Account {
		account := NewAccount(ledger, Limits{Monthly: 160, Thresholds: []float64{0.8, 0.5}}, &log)
		account.now = func() time.Time { return now }
		Must(t, account.Begin(session, ""))
		return account
	}
	const partialLineFromCrash = `{"version":1,"usd":9`
	Write(t, ledger.file(now), partialLineFromCrash)
	var runs sync.WaitGroup
	for i := range 8 {
		account := begin(fmt.Sprint(i))
		runs.Go(func() {
			for range 20 {
				spendDollar(t, account)
			}
		})
	}
	runs.Wait()
	report, err := ledger.Report(Monthly, now)
	Must(t, err)
	got := fmt.Sprint(report.Spent, len(report.Sessions), report.Damaged)
	Equal(t, "spent, sessions and damaged lines", got, "160 8 1")
	Contains(t, log.String(), "80% of the monthly budget of $160.00")

	late := begin("late")
	_, exceeded := errors.AsType[*ExceededError](late.Check())
	Equal(t, "exceeded", exceeded, true)
	now = Monthly.Start(now).AddDate(0, 1, 0)
	Must(t, late.Check())
}

func TestUnusableLedgerFailsTheMonthlyCheck(t *testing.T) {
	t.Parallel()
	ledger := Ledger{Dir: t.TempDir()}
	account := NewAccount(ledger, Limits{Monthly: 10}, &Buffer{})
	Write(t, ledger.file(time.Now()), "{\"version\":2}\n")
	Contains(t, fmt.Sprint(account.Check()), "newer version of parallel-cc")

	Must(t, os.Remove(ledger.file(time.Now())))
	bill, err := account.OpenBill()
	Must(t, err)
	Must(t, os.Mkdir(ledger.file(time.Now()), 0o700))
	bill.Set(Charge{USD: 1})
	Contains(t, fmt.Sprint(account.Check()), "write the record of spending")
}

func TestEachThresholdWarnsOnce(t *testing.T) {
	t.Parallel()
	var log Buffer
	account := NewAccount(Ledger{Dir: t.TempDir()}, Limits{Session: 10, Thresholds: []float64{0.3, 0.7}}, &log)
	Must(t, account.Begin("session", ""))
	for range 10 {
		spendDollar(t, account)
	}
	const want = "warning: 30% of the budget of $10.00 is used ($3.00 spent)\n" +
		"warning: 70% of the budget of $10.00 is used ($7.00 spent)\n"
	Equal(t, "warnings", log.String(), want)
	Contains(t, fmt.Sprint(account.Check()), "used up")
}

func TestHourlyChargeReachesThePoolAndTheLedger(t *testing.T) {
	t.Parallel()
	ledger := Ledger{Dir: t.TempDir()}
	now := time.Date(2026, 12, 2, 12, 0, 0, 0, time.UTC)
	pool := NewPool(3, 1, nil, &Buffer{})
	share := pool.Share()
	account := NewAccount(ledger, Limits{Total: share}, &Buffer{})
	account.now = func() time.Time { return now }
	Must(t, account.Begin("session", ""))
	account.ChargeHourly(60, account.now())
	amounts := func() string {
		return fmt.Sprint(account.Spend().SandboxUSD, share.Own(), pool.Spent(), ledger.CostOf("session", now))
	}

	now = now.Add(30 * time.Second)
	Must(t, account.Check())
	Equal(t, "account, share, pool and ledger after 30 s", amounts(), "0.5 0.5 1.5 0")
	now = now.Add(90 * time.Second)
	Equal(t, "the remedy", hint.Of(account.Check()), "raise the limit with --total-budget")
	Equal(t, "account, share, pool and ledger after 2 min", amounts(), "2 2 3 2")
	now = now.Add(30 * time.Second)
	account.End(Failed)
	Equal(t, "account, share, pool and ledger at the end", amounts(), "2.5 2.5 3.5 2.5")
}
