package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

// TestFaults keeps 200 sessions busy through nginx while each of three replicas
// is restarted, and then one is killed.
func TestFaults(t *testing.T) {
	testenv.NodeDir(t)
	f := startFleet(t)
	c := startCrowd(t, f.url)
	c.awaitRound(t)

	for slot := range f.replicas {
		if err := f.replicas[slot].Stop(); err != nil {
			t.Fatalf("%s did not stop cleanly: %v", f.names[slot], err)
		}
		f.start(t, slot)
	}
	testenv.Eventually(t, "every new replica has run a call", func() bool {
		ledger := string(must(os.ReadFile(f.ledger))(t))
		return !slices.ContainsFunc(f.names[:], func(name string) bool { return !strings.Contains(ledger, name+" ran") })
	})

	death := f.killDuringCall(t)
	c.awaitRound(t)
	c.stop()

	ledger := f.readLedger(t)
	var calls, failures, lostAnswers int
	for _, outcomes := range c.outcomes {
		checkSession(t, outcomes)
		for _, o := range outcomes {
			if calls++; o.Error == "" {
				checkSuccess(t, o, ledger[o.Tag])
			} else {
				if failures++; o.AnswerLost {
					lostAnswers++
				}
				death.checkFailure(t, o, ledger[o.Tag])
			}
		}
	}
	t.Logf("%d calls, of which %d ended with the killed replica, %d of them for a lost answer", calls, failures, lostAnswers)
}

// A fleet is three replicas that share Redis, behind nginx.
type fleet struct {
	url, redis, ledger string
	started            int

	addrs, names [3]string
	replicas     [3]*testenv.Service
}

func startFleet(t *testing.T) *fleet {
	f := &fleet{redis: testenv.Redis(t).URL, ledger: filepath.Join(t.TempDir(), "ledger")}
	if err := os.WriteFile(f.ledger, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for slot := range f.addrs {
		f.addrs[slot] = testenv.FixedAddr(t)
		f.start(t, slot)
	}
	f.url = testenv.Nginx(t, f.addrs[:]...) + "/mcp"
	return f
}

func (f *fleet) start(t *testing.T, slot int) {
	f.started++
	f.names[slot] = fmt.Sprint("replica", f.started)
	f.replicas[slot] = testenv.Serve(t, exec.Command(testenv.Binary(t, "interop/replica"),
		"-name", f.names[slot], "-listen", f.addrs[slot], "-store", f.redis, "-ledger", f.ledger))
}

// A trace is what the replicas wrote down of one call: who asked its question, and who ran it.
type trace struct{ asked, ran []string }

func (f *fleet) readLedger(t *testing.T) map[string]trace {
	traces := map[string]trace{}
	for line := range strings.Lines(string(must(os.ReadFile(f.ledger))(t))) {
		var replica, verb, tag string
		_, _ = fmt.Sscan(line, &replica, &verb, &tag) // the last line may be half written
		tr := traces[tag]
		if verb == "ran" {
			tr.ran = append(tr.ran, replica)
		} else {
			tr.asked = append(tr.asked, replica)
		}
		traces[tag] = tr
	}
	return traces
}

// A death is a replica that was killed between two times.
type death struct {
	name     string
	from, to time.Time
}

// killDuringCall kills whichever replica takes a call that never ends, so that
// one call at least is cut. Its client must learn of that from the others.
func (f *fleet) killDuringCall(t *testing.T) (d death) {
	c := must(client.Dial(patience(t), f.url, &client.Options{Revision: "2025-11-25"}))(t)
	defer c.Close()
	begun, ended := make(chan struct{}, 1), make(chan error, 1)
	ctx := client.WithProgress(patience(t), func(mcp.Progress) { begun <- struct{}{} })
	go func() {
		_, err := c.CallTool(ctx, "work", map[string]string{"kind": "hang", "tag": "doomed", "uri": ""})
		ended <- err
	}()
	await(ctx, t, "the doomed call's progress", begun)
	d.name = f.readLedger(t)["doomed"].ran[0]
	d.from = time.Now().Add(-time.Millisecond) // JavaScript rounds times down
	f.replicas[slices.Index(f.names[:], d.name)].Kill()
	d.to = time.Now()
	if err := await(ctx, t, "the doomed call's end", ended); err == nil || !strings.Contains(err.Error(), "the response is lost") {
		t.Errorf("the call on the killed replica ended with %v", err)
	}
	return d
}

// checkFailure accepts only a call that the dead replica had in hand: it was
// running there or on its way in, or the TypeScript client's answer to it was.
func (d death) checkFailure(t *testing.T, o outcome, tr trace) {
	replicas := slices.Concat(tr.asked, tr.ran)
	elsewhere := slices.ContainsFunc(replicas, func(name string) bool { return name != d.name })
	if o.Start.After(d.to) || o.End.Before(d.from) || elsewhere && !o.AnswerLost {
		t.Errorf("call %s (%s) on %v failed, from %v to %v after %s was killed: %s",
			o.Tag, o.Kind, replicas, o.Start.Sub(d.from), o.End.Sub(d.from), d.name, o.Error)
	}
	if len(tr.asked) > 1 || len(tr.ran) > 1 {
		t.Errorf("failed call %s was repeated: %+v", o.Tag, tr)
	}
}

func checkSuccess(t *testing.T, o outcome, tr trace) {
	want := receipt{Tag: o.Tag, Session: o.Receipt.Session, Count: o.Receipt.Count}
	var heard []string
	var asked int
	switch o.Kind {
	case "ask":
		want.Answer, asked = "answer to "+o.Tag, 1
	case "progress":
		heard = []string{o.Tag + " step 1", o.Tag + " step 2", o.Tag + " step 3"}
	case "log":
		if heard = []string{o.Tag + " info", o.Tag + " error"}; plan.Levels[o.User%len(plan.Levels)] == mcp.LevelWarning {
			heard = heard[1:]
		}
	}
	if o.Receipt != want || !slices.Equal(o.Heard, heard) {
		t.Errorf("call %s (%s) got %+v and heard %q; want %+v and %q", o.Tag, o.Kind, o.Receipt, o.Heard, want, heard)
	}
	if len(tr.ran) != 1 || len(tr.asked) != asked {
		t.Errorf("call %s (%s) did not run exactly once: %+v", o.Tag, o.Kind, tr)
	}
}

// checkSession checks that a user kept one session, and the data in it. Our
// client would hide the loss of a session by starting another.
func checkSession(t *testing.T, outcomes []outcome) {
	var least, most int // a count that failed may have been kept
	for _, o := range outcomes {
		if o.Kind == "count" {
			most++
		}
		if o.Error != "" {
			continue
		}
		if first := outcomes[0].Receipt.Session; o.Receipt.Session != first || first == "" {
			t.Errorf("call %s ran in session %q, and its user's first in %q", o.Tag, o.Receipt.Session, first)
			return
		}
		if got := o.Receipt.Count; o.Kind == "count" {
			if got <= least || got > most {
				t.Errorf("call %s counted %d; want %d to %d", o.Tag, got, least+1, most)
			}
			least, most = got, got
		}
	}
}
