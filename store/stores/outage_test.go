package stores_test

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// A deployment is two replicas on Redis, and three sessions.
type deployment struct {
	t     *testing.T
	redis *testenv.RedisServer
	a, b  *replica
	// Both replicas have served known, which has counted to 1. Neither has
	// served unseen, and ended has ended.
	known, unseen, ended string
}

func deploy(t *testing.T, redis *testenv.RedisServer, opts kedge.HTTPOptions) *deployment {
	d := &deployment{t: t, redis: redis, a: startReplica(t, redis.URL, opts), b: startReplica(t, redis.URL, opts)}
	d.known, d.unseen, d.ended = d.a.newSession(), d.a.newSession(), d.b.newSession()
	// Until a replica knows of the other, it cannot be sure that an answer is a stray.
	d.each(func(r *replica) {
		testenv.Eventually(t, "the replicas have met", func() bool {
			return r.send(t.Context(), http.MethodPost, d.known, `{"jsonrpc":"2.0","id":"stray","result":{}}`).Code == 202
		})
	})
	d.a.end(d.ended).is(204)
	d.b.request(d.known, "logging/setLevel", `{"level":"error"}`).is(200, "result")
	d.b.call(d.known, "count").is(200, "(1)")
	d.each(func(r *replica) { r.call(d.known, "plain").is(200, "an error line") })
	return d
}

func (d *deployment) each(f func(*replica)) { f(d.a); f(d.b) }

func (d *deployment) awaitStore(reached bool) {
	d.t.Helper()
	testenv.Eventually(d.t, "both replicas have noticed", func() bool {
		return (d.a.initialize().Code == 200) == reached && (d.b.initialize().Code == 200) == reached
	})
}

func (d *deployment) checkAway() {
	// This one comes before the replica has noticed.
	d.b.call(d.unseen, "plain").is(503)
	d.awaitStore(false)
	d.each(func(r *replica) {
		if err := r.Ready(); err != nil {
			d.t.Errorf("a replica that still serves calls is not ready: %v", err)
		}
		r.call(d.known, "plain").is(200, "(host 7", "an error line")
		for _, refused := range []response{
			r.initialize(), r.call(d.unseen, "plain"), r.call(d.ended, "plain"), r.end(d.known),
			r.request(d.known, "logging/setLevel", `{"level":"debug"}`),
			r.request(d.known, "resources/subscribe", `{"uri":"test://notes"}`),
			r.send(d.t.Context(), http.MethodGet, d.known, ""),
		} {
			if refused.is(503).Header().Get("Retry-After") == "" || strings.Contains(refused.Body.String(), d.redis.Addr) {
				d.t.Errorf("a refusal lacks Retry-After, or gives away the store's address: %s", refused.Body)
			}
		}
		r.call(d.known, "plain").is(200, "(host 7")
	})
}

func (d *deployment) checkKept() {
	d.awaitStore(true)
	d.a.call(d.known, "count").is(200, "(2)")
	d.b.call(d.known, "count").is(200, "(3)")
	d.each(func(r *replica) {
		r.call(d.unseen, "plain").is(200)
		r.call(d.ended, "plain").is(404)
	})
	d.checkOneKey()
}

func (d *deployment) checkEmptied() {
	d.each(func(r *replica) {
		testenv.Eventually(d.t, "the known session has ended", func() bool { return r.call(d.known, "plain").Code == 404 })
		r.call(d.unseen, "plain").is(404)
		r.call(d.ended, "plain").is(404)
	})
	d.checkOneKey()
}

func (d *deployment) checkOneKey() {
	d.each(func(first *replica) {
		session := first.newSession()
		d.a.call(session, "count").is(200, "(1)")
		d.b.call(session, "count").is(200, "(2)")
	})
}

func TestRedisOutage(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*deployment){
		"down and back with its data": func(d *deployment) {
			d.redis.Stop()
			d.checkAway()
			d.redis.Start()
			d.checkKept()
		},
		"frozen": func(d *deployment) {
			d.redis.Freeze()
			d.checkAway()
			d.redis.Thaw()
			d.checkKept()
		},
		"down and back empty": func(d *deployment) {
			d.redis.Stop()
			d.checkAway()
			d.redis.StartEmpty()
			d.awaitStore(true)
			d.checkEmptied()
		},
		"FLUSHALL": func(d *deployment) {
			d.redis.Do("flushall")
			// Even before a replica's next look at the store, nothing goes on with its state lost.
			d.a.call(d.ended, "plain").is(404)
			if r := d.b.call(d.known, "count"); strings.Contains(r.Body.String(), "(1)") {
				d.t.Errorf("the session counted from the start again: %s", r.Body)
			}
			d.checkEmptied()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(deploy(t, testenv.Redis(t), kedge.HTTPOptions{}))
		})
	}
}

func TestRedisBackEmptyUnderConfiguredKey(t *testing.T) {
	t.Parallel()
	d := deploy(t, testenv.RedisTLS(t), kedge.HTTPOptions{Key: oldKey})
	d.redis.Stop()
	d.awaitStore(false)
	d.redis.StartEmpty()
	d.awaitStore(true)
	d.checkEmptied()
}

func TestFlushDoesNotReviveSpentAnswer(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	r := startReplica(t, redis.URL, kedge.HTTPOptions{})
	state := r.confirm("").is(200, "input_required").member("requestState")
	r.confirm(state).is(200, "({true})")
	redis.Do("flushall")
	r.confirm(state).is(200, `"error"`, "requestState")
}

var oldKey, newKey = strings.Repeat("o", 32), strings.Repeat("n", 32)

func TestKeyRotationKeepsSessions(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]func(*testing.T) string{
		"Redis": func(t *testing.T) string { return testenv.Redis(t).URL },
		"file":  func(t *testing.T) string { return filepath.Join(t.TempDir(), "sessions.db") },
		"none":  func(*testing.T) string { return "none" },
	} {
		t.Run(name, func(t *testing.T) {
			spec := spec(t)
			var steps []*replica
			for _, key := range []string{oldKey, oldKey + "," + newKey, newKey + "," + oldKey, newKey} {
				steps = append(steps, startReplica(t, spec, kedge.HTTPOptions{Key: key}))
			}
			// During a deploy, a session may begin on either side and go on on the other.
			for i := range 2 {
				steps[i+1].call(steps[i].newSession(), "plain").is(200)
				steps[i].call(steps[i+1].newSession(), "plain").is(200)
			}
			oldest := steps[0].newSession()
			steps[2].call(oldest, "plain").is(200)
			steps[3].call(oldest, "plain").is(404)
			steps[3].call(steps[2].newSession(), "plain").is(200)
		})
	}
}

// The official TypeScript client learns a stream's position only from an event
// with data, and comes back for more until it has seen a result or a 204.
func TestResumptionOnAnotherReplicaBeginsAndEnds(t *testing.T) {
	t.Parallel()
	d := deploy(t, testenv.Redis(t), kedge.HTTPOptions{})
	d.a.stream(d.known, "", "id: changes\nretry: 500\ndata: \n\n")
	ids := regexp.MustCompile(`(?m)^id: (.+)$`).FindAllStringSubmatch(d.a.call(d.known, "plain").Body.String(), -1)
	first, last := ids[0][1], ids[len(ids)-1][1]
	resume := func(id string) response {
		return d.b.send(t.Context(), http.MethodGet, d.known, "", "Last-Event-ID", id, "Mcp-Protocol-Version", "2025-11-25")
	}
	resume(first).is(200, first+"\nretry: 500\ndata: \n\n", "an error line", "id: "+last, "(host 7")
	resume(last).is(204)
}
