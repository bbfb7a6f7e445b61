package upstream_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestBadSpecs(t *testing.T) {
	run, url := []string{"server"}, "https://example.com/mcp"
	for want, spec := range map[string]upstream.Spec{
		"either a command or a URL": {Command: run, URL: url},
		"names the program":         {Command: []string{""}},
		"must look like":            {URL: "example.com/mcp"},
		"are for a URL":             {Command: run, Header: http.Header{"A": {"b"}}},
		"are for a command":         {URL: url, Env: map[string]string{"A": "b"}},
		"environment variable":      {Command: run, Env: map[string]string{"A=b": ""}},
		"user, session and shared":  {Command: run, Isolation: "none"},
		stateless:                   {Command: run, Revision: "2"},
		"negative":                  {Command: run, MaxChildren: -1},
	} {
		_, err := upstream.New(spec, nil)
		expect.Error(t, err, want)
	}
}

func TestEverythingCrossesToACommand(t *testing.T) {
	inEachEra(t, func(t *testing.T, serverEra string) {
		inEachEra(t, func(t *testing.T, era string) {
			spec, j := command(t, serverEra)
			g := newGateway(t, spec)
			checkEverythingCrosses(t, g, era, func(event string) { j.await(t, event) })
			g.connect("ada", era).expect("era", serverEra)
			for _, pid := range j.pids(mcp.MethodDiscover) {
				if serverEra == handshake && slices.Contains(j.pids("initialize"), pid) {
					t.Error("a process that answered server/discover was sent initialize")
				}
			}
		})
	})
}

func TestAChildIsSpokenToInItsCallersEra(t *testing.T) {
	spec, j := command(t, "both")
	g := newGateway(t, spec)
	for _, era := range eras {
		g.connect("ada", era).expect("era", era)
	}
	g.connect("ada", "2025-06-18").expect("era", handshake)
	expect.Equal(t, j.starts(), 2)
	g.connect("ada", handshake, func(o *client.Options) { o.Elicit = nil }).expect("count", "1")
	expect.Equal(t, j.starts(), 3)
}

func TestIsolation(t *testing.T) {
	// Ada counts twice, Ada on another connection once, and then Bob once.
	for mode, want := range map[upstream.Isolation]map[string]string{
		"":               {handshake: "1231", stateless: "1231"},
		upstream.Session: {handshake: "1211", stateless: "1111"},
		upstream.Shared:  {handshake: "1234", stateless: "1234"},
	} {
		t.Run(string(mode), func(t *testing.T) {
			inEachEra(t, func(t *testing.T, era string) {
				spec, j := command(t, "both")
				spec.Isolation = mode
				g := newGateway(t, spec)
				ada, got := g.connect("ada", era), ""
				for _, c := range []caller{ada, ada, g.connect("ada", era), g.connect("bob", era)} {
					got += expect.Must(c.try("count"))
				}
				expect.Equal(t, got, want[era])
				expect.Must(0, g.upstreams[0].Close())
				awaitExit(t, j.pids("start")...)
			})
		})
	}
}

func TestAPinnedSharedChildIsOneProcess(t *testing.T) {
	inEachEra(t, func(t *testing.T, pin string) {
		spec, j := command(t, "both")
		spec.Isolation, spec.Revision = upstream.Shared, pin
		g := newGateway(t, spec)
		var calling sync.WaitGroup
		for i := range 8 {
			calling.Go(func() { g.connect(fmt.Sprint("user", i), eras[i%2]).expect("era", pin) })
		}
		calling.Wait()
		expect.Equal(t, j.starts(), 1)
		if answer, err := g.connect("ada", handshake).try("greet"); pin == handshake {
			expect.Error(t, err, "did not declare")
		} else {
			expect.Equal(t, answer, "Hi ada") // here a question is a result, so it cannot go astray
		}
	})
}

func TestConnectingAndListingCostNoProcess(t *testing.T) {
	inEachEra(t, func(t *testing.T, era string) {
		spec, j := command(t, "both")
		g := newGateway(t, spec)
		expect.Equal(t, j.starts(), 0)
		ada := g.connect("ada", era)
		expect.Equal(t, ada.has("grown"), false)
		ada.expect("grow", "ok")
		for i := range 5 {
			c := g.connect(fmt.Sprint("user", i), era)
			expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true})).Close()
			expect.Equal(t, c.has("grown"), false)
		}
		expect.Equal(t, ada.has("grown"), true)
		expect.Equal(t, j.starts(), 1)
	})
}

func TestASessionsChildEndsWithIt(t *testing.T) {
	inEachEra(t, func(t *testing.T, serverEra string) {
		spec, _ := command(t, serverEra)
		spec.Isolation = upstream.Session
		g := newGateway(t, spec)
		c := g.connect("ada", handshake)
		pids := []int{c.number("pid"), c.number("fork")}
		expect.Must(0, c.Close())
		awaitExit(t, pids...)

		// A stateless-era request is a session that lasts for as long as its questions.
		c = g.connect("ada", stateless)
		c.expect("greet", "Hi ada")
		awaitExit(t, c.number("pid"))
	})
}

func TestTasksCross(t *testing.T) {
	for _, mode := range []upstream.Isolation{upstream.User, upstream.Session, upstream.Shared} {
		t.Run(string(mode), func(t *testing.T) {
			spec, _ := command(t, "both")
			spec.Isolation = mode
			checkTasks(t, newGateway(t, spec))
		})
	}
}

func checkTasks(t *testing.T, g *gateway) {
	t.Helper()
	ada := g.connect("ada", stateless)
	task := expect.Must(ada.StartTask(t.Context(), "job", nil))
	_, err := ada.Task(t.Context(), "made up")
	expect.Error(t, err, "task")
	for range 2 {
		expect.Equal(t, expect.Must(ada.Task(t.Context(), task.ID)).ID, task.ID)
	}
	task.PollIntervalMs = 1
	expect.Equal(t, expect.Must(ada.WaitTask(t.Context(), task)).Text(), "Hi ada")
}

func TestARefusedQuestionEndsItsCall(t *testing.T) {
	spec, j := command(t, handshake)
	c := newGateway(t, spec).connect("ada", handshake, func(o *client.Options) {
		o.Elicit = func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
			return mcp.ElicitResult{}, errors.New("no dialogs today")
		}
	})
	_, err := c.try("greet")
	expect.Error(t, err, "no dialogs today")
	j.await(t, mcp.NotifyCancelled)
}

func TestTheCapRefusesNewcomers(t *testing.T) {
	spec, j := command(t, "both")
	spec.MaxChildren = 2
	g := newGateway(t, spec)
	ada := g.connect("ada", stateless)
	ada.expect("count", "1")
	g.connect("bob", handshake)                      // which leaves a spare
	g.connect("bob", stateless).expect("count", "1") // that gives way
	awaitExit(t, j.pids("initialize")...)
	eve := g.connect("eve", stateless)
	_, err := eve.try("count")
	expect.Error(t, err, "has 2 children, which is the limit")
	ada.expect("count", "2")
}

func TestACallerHasAShareOfChildren(t *testing.T) {
	spec, _ := command(t, "both")
	spec.Isolation, spec.MaxChildren = upstream.Session, 4
	g := newGateway(t, spec)
	first := g.connect("ada", handshake)
	first.expect("count", "1")
	g.connect("ada", handshake).expect("count", "1")
	third := g.connect("ada", handshake)
	_, err := third.try("count")
	expect.Error(t, err, "this caller has its share of a replica's 4 children")
	first.Close()
	third.expect("count", "1")
	g.connect("bob", handshake).expect("count", "1")
}

func TestAnOwnerHasFewChildren(t *testing.T) {
	spec, _ := command(t, "both")
	g := newGateway(t, spec)
	for kind := range 9 {
		_, err := g.connect("ada", handshake, func(opts *client.Options) {
			opts.Capabilities = &mcp.ClientCapabilities{Extensions: mcp.Object{{Name: "example.com/" + strings.Repeat("x", kind+1), Value: []byte("{}")}}}
		}).try("count")
		if kind < 8 {
			expect.Equal(t, err, nil)
		} else {
			expect.Error(t, err, "8 kinds of client")
		}
	}
}

func TestAChildThatDiesIsRestarted(t *testing.T) {
	spec, _ := command(t, "both")
	g := newGateway(t, spec)
	c := g.connect("ada", stateless)
	orphan := c.number("fork")
	_, err := c.try("crash")
	expect.Error(t, err, `the upstream server "shop" failed, and the request may have had its effect`)
	expect.Equal(t, strings.Contains(err.Error(), "cheese"), false)
	expect.Equal(t, strings.Contains(g.log.String(), `msg=stderr upstream=shop text="out of cheese"`), true)
	awaitExit(t, orphan)
	c.expect("count", "1")
}

func TestAChildGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("KEDGE_KEY", "not for children")
	spec, _ := command(t, "both")
	spec.Env["GIVEN"] = "this"
	env := expect.Must(newGateway(t, spec).connect("ada", stateless).try("env"))
	for text, want := range map[string]bool{"GIVEN=this": true, "PATH=": true, "KEDGE_KEY": false} {
		expect.Equal(t, strings.Contains(env, text), want)
	}
}

func TestAFailureToStartIsLoggedWithoutSecrets(t *testing.T) {
	spec, _ := command(t, "both")
	spec.Env["COMPLAIN"] = "sk-0123456789abcdef"
	g := newGateway(t, spec)
	_, err := g.upstreams[0].Handle(t.Context(), &mcp.Request{Method: mcp.MethodListTools, Local: true})
	expect.Error(t, err, `(exit status 3); its standard error ends: "cannot use ${COMPLAIN}"`)
	testenv.Eventually(t, "it is logged", func() bool { return strings.Contains(g.log.String(), "cannot use ${COMPLAIN}") })
	expect.Equal(t, strings.Contains(g.log.String(), "sk-0"), false)
}

func TestALogOutsideAnyCallReachesOnlyItsOwner(t *testing.T) {
	spec, _ := command(t, "both")
	g, heard := newGateway(t, spec), new(record)
	connect := func(who string) caller {
		c := g.connect(who, handshake, func(o *client.Options) {
			o.LogLevel, o.OnNotify = mcp.LevelInfo, func(n mcp.Notification) { fmt.Fprint(heard, who, n.Params.Text("data"), " ") }
		})
		c.expect("count", "1")
		return c
	}
	ada, _ := connect("ada"), connect("bob")
	expect.Must(0, ada.Notify(t.Context(), "notifications/mutter", nil))
	testenv.Eventually(t, "the log message arrives", func() bool { return heard.String() != "" })
	expect.Equal(t, heard.String(), "ada:info ")
}

func TestARemoteCallersRootsCrossOnlyByChoice(t *testing.T) {
	offer := func(o *client.Options) {
		o.Roots = func(context.Context) ([]mcp.Root, error) { return []mcp.Root{{URI: "file:///"}}, nil }
	}
	inEachEra(t, func(t *testing.T, serverEra string) {
		for trusted, want := range map[bool]string{false: "0", true: "1"} {
			spec, _ := command(t, serverEra)
			spec.RemoteRoots = trusted
			g := newGateway(t, spec)
			for _, era := range eras {
				g.connect("ada", era, offer).expect("roots", want)
			}
		}
	})
}

func TestRootsAreTakenFromAnyRemoteAnswer(t *testing.T) {
	spec, _ := command(t, stateless)
	u := newGateway(t, spec).upstreams[0]
	const given = `{"a":{"Roots":[{"uri":"file:///"}]},"b":{"action":"accept","content":{"roots":"beet"}}}`
	for local, want := range map[bool]string{true: given, false: `{"a":{"roots":[]},"b":{"action":"accept","content":{"roots":"beet"}}}`} {
		result := expect.Must(u.Handle(t.Context(), &mcp.Request{
			Method: "echo/params", Params: mcp.Object{{Name: "inputResponses", Value: []byte(given)}},
			Client: mcp.Client{Revision: stateless}, Local: local,
		}))
		expect.Equal(t, string(result.Get("inputResponses")), want)
	}
}
