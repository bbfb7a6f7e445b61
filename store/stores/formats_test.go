package stores_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// What follows was written by format 1, as was testdata/format1.sessions, and
// every later release must read it. Add to it for a new format; never change it.
// The sessions last until the year 2276.
const (
	root1   = `{"v":1,"epoch":"YIZFAPT6IM73IOAAK5GZYABYHQ","secret":"YLGUDSP2W4EV7ZVENQPPFC5NQJPZP67LUCGR73IUGTKCGNYP6SPQ"}`
	record1 = `{"v":1,"level":"error","uris":["test://notes"],"data":{"count":1},"seen":1798905625940}`
	tomb1   = `{"v":1,"ended":true}`

	// These three are sealed with the root's secret.
	live1  = "TCWFOMNU4DHAQ5LUYRVNZTOKOU.ARwXHvC3F8MH_gHCGxkoZx2wuKZmxS9_Uu586ZQ9wE662MUcJJqe-5V_w2o6pwzgIZXJU8LNLptDHSO5ejUSW2tRfF9k1bY3vExX83rK9QwOFoiwUzGY35BuuD9G1ZlXN5Q_UtU0RoxSngbtB5q6pSQhFdh4DQ3-ksesOrT6CBUP55XxkV4"
	blank1 = "BBWRVX7JDPBKKCYRDVNI2DAJFT.AYXZyBAtMl5VDwAfO1X8IUVECRSi4ZsX9jeNV74WRUsrEFakCUWEL5QkEPjDxL0mD9G3bXHiKthKb4ozeOTNE-QW-KT-yIyYyjr3w2oIg2Y4uJ3RE9PLOBKe_tAEH9xNJGMosC4q3Ve31FrSJn_WsfZQUkIthbc7jyVPWFhfKxbcL9SPApg"
	ended1 = "NAQ7RPMAWLKMGQ3U22RBXKZ2V6.ASGV8xPyB38_Gcg_87lGEEIgOghC4FqC_4zTrRnzqxh1KD7h46gYLp5fsdLeDJwv23sY1Q97ryNRvq-Zdy-gGQlUlvVzdqvWBKGx6UWGgOdlEBnwpz1CvI8Yn4Q-4LW7J-DYWMnOZQnEIy0fr159osd7Ir0kHt-HpXpwu_mGM-mn44wfx_M"
	// These two are sealed with oldKey, on that store and without any.
	keyed1     = "A5EH7WSJI7G2QOQPJBILYMS5JX.AbFkDmaH81BAezlgoWg4lN4jyTkBoZrQHOIS80uaDHanNRtJ24ExQschKqBCN_C1LjT-otwCJ4GoS-2epQAcHKdg7kCbfA7If0YDF6v_m5UdFlCUhgkL2rN0aFhE47rQVV53yi45aFVMEMi27REdPDpPUAgILrlRK7_vClgxu-AYg4QdBfs"
	storeless1 = "7HY5FVMZFR2CRITXFZKIBHGWE3.AQULZe3lXCcAXtGHRtnG9IlUDHaWKjVO0fbMGq9LdExM0TcUFNM-SNmXwLLP4HdIyHUuGFOSHHv1uT1r9qmdM1OLxTPi5Xcse6ky3QbDphMdVkzognXSM9QsBn552iQcng2lN3Up05NtHSm1hDJXZu_ZxjSKG1i7r1QH32-LfSDOwl4V0w"

	terms1 = "(host 7 2025-11-25 true)"

	// A call of confirm that waits for its answer, as a request state and as a task.
	state1   = "ASyaZcDRAUvA0sHR0fiF9OYWvCW_sDyLtOR6GbRY9ONm0J5bdZLmiz48qOfBTIHiIYfQdDyJv5etm1bYjX5w0chM0126gg8meJgtLy5JtK9Xlc-aJl4quW8OEZoyDZjROeJv8xFMsV7V_Ek-LGm07B6MjCu0mxZg5r6mDLhTFlk004ur9M-FbTYmCXVzz3qDiW-JRopAVbQ17AeG"
	spent1   = "spent/6YLHWNQB6IA4BVJNLGHZCRM4D6"
	taskID1  = "QP7XOUWBQVBOGHKYJI2PX4DNHV"
	taskKey1 = "task/c0de7ef668f8110da5d7273d12f430be2409f5ee606880f8814ffa8f1391bf1b"
	task1    = `{"v":1,"task":{"taskId":"QP7XOUWBQVBOGHKYJI2PX4DNHV","status":"input_required","createdAt":"2027-01-02T16:14:40.956928795Z","lastUpdatedAt":"2027-01-02T16:14:40.958625157Z","ttlMs":7860000000000,"pollIntervalMs":50,"inputRequests":{"1:sure":{"method":"elicitation/create","params":{"mode":"form","message":"Are you sure?","requestedSchema":{"type":"object","properties":{"sure":{"type":"boolean"}},"required":["sure"]}}}}},"method":"tools/call","params":{"name":"confirm"},"round":1,"state":"{\"v\":1,\"turns\":{\"sure\":{\"q\":\"UQ-YuALgpPXbBMDajRdzTg\"}}}"}`
	// The same task when it has ended.
	done1 = `{"v":1,"task":{"taskId":"QP7XOUWBQVBOGHKYJI2PX4DNHV","status":"completed","createdAt":"2027-01-02T16:14:40.956928795Z","lastUpdatedAt":"2027-01-02T16:14:40.958625157Z","ttlMs":7860000000000,"pollIntervalMs":50}}` +
		"\n" + `{"content":[{"type":"text","text":"({true})"}],"resultType":"complete"}`

	// The recorded stream of a call of plain.
	stream1   = "ZDONUAXHKS44Y2JHXSM463WKKD"
	event1    = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"an error line"}}`
	response1 = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"(host 7 2025-11-25 true)"}]}}`
)

func recordKey(session string) string {
	id, _, _ := strings.Cut(session, ".")
	return "session/" + id
}

func eventKey(session, stream, number string) string {
	id, _, _ := strings.Cut(session, ".")
	return "event/1/" + id + "/" + stream + "/" + number
}

func checkFormat1(t *testing.T, spec string) {
	r := startReplica(t, spec, kedge.HTTPOptions{IdleTimeout: 250 * 365 * 24 * time.Hour})
	if body := r.call(live1, "plain").is(200, terms1, "an error line").Body.String(); strings.Contains(body, "an info line") {
		t.Errorf("the log level is lost: %s", body)
	}
	r.stream(live1, "changes", "test://notes")
	r.call(live1, "count").is(200, "(2)")
	r.call(ended1, "plain").is(404)
	r.call(blank1, "plain").is(200, terms1)
	r.stream(blank1, "changes", "notifications/resources/list_changed")
	r.request(blank1, "logging/setLevel", `{"level":"info"}`).is(200, "result")
	r.request(blank1, "resources/subscribe", `{"uri":"test://notes"}`).is(200, "result")
	startReplica(t, spec, kedge.HTTPOptions{Key: oldKey}).call(keyed1, "plain").is(200, terms1)
}

func TestFormat1InFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sessions")
	data, err := os.ReadFile("testdata/format1.sessions")
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	checkFormat1(t, path)
}

func TestFormat1InRedis(t *testing.T) {
	redis := testenv.Redis(t)
	redis.Do("mset", "{kedge}:root", root1, "{kedge}:"+recordKey(live1), record1, "{kedge}:"+recordKey(ended1), tomb1)
	checkFormat1(t, redis.URL)
}

func TestFormat1OfCallsUnderWay(t *testing.T) {
	redis := testenv.Redis(t)
	redis.Do("mset", "{kedge}:root", root1, "{kedge}:"+taskKey1, task1,
		"{kedge}:"+eventKey(blank1, stream1, "1"), event1, "{kedge}:"+eventKey(blank1, stream1, "end"), response1)
	r := startReplica(t, redis.URL, kedge.HTTPOptions{})

	r.send(t.Context(), http.MethodGet, blank1, "", "Last-Event-ID", stream1+".0.MQ").is(200, event1, response1)

	redis.Do("set", "{kedge}:"+spent1, "1")
	r.confirm(state1).is(200, "used already")
	redis.Do("del", "{kedge}:"+spent1)
	r.confirm(state1).is(200, "({true})")

	task := `"taskId":"` + taskID1 + `"`
	r.stateless("tasks/get", taskID1, task, canPoll).is(200, "input_required", "Are you sure?")
	r.stateless("tasks/update", taskID1, task+`,"inputResponses":{"1:sure":`+sure+`}`, canPoll).is(200, "result")
	testenv.Eventually(t, "the task has its result", func() bool {
		return strings.Contains(r.stateless("tasks/get", taskID1, task, canPoll).Body.String(), "({true})")
	})
	resultWithin := strings.Replace(done1, "}}\n", `,"result":`, 1) + "}}"
	for _, record := range []string{done1, resultWithin} {
		redis.Do("set", "{kedge}:"+taskKey1, record)
		r.stateless("tasks/get", taskID1, task, canPoll).is(200, "completed", `"result":{"content"`, "({true})")
	}
}

func TestFormat1WithoutStore(t *testing.T) {
	startReplica(t, "none", kedge.HTTPOptions{Key: oldKey}).call(storeless1, "plain").is(200, terms1)
}

// During a deploy, the earlier release reads what this one writes.
func TestWritesFormat1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sessions")
	r, st := startReplica(t, path, kedge.HTTPOptions{}), open(t, path)
	defer st.Close()
	live, ended := r.newSession(), r.newSession()
	r.request(live, "logging/setLevel", `{"level":"error"}`).is(200)
	r.request(live, "resources/subscribe", `{"uri":"test://notes"}`).is(200)
	r.call(live, "count").is(200)
	r.end(ended).is(204)

	stream := regexp.MustCompile(`id: (\w+)\.0\.MQ`).FindStringSubmatch(r.call(live, "plain").Body.String())[1]
	task := r.stateless("tools/call", "confirm", `"name":"confirm"`, canPoll).member("taskId")
	testenv.Eventually(t, "the task has asked", func() bool {
		return r.stateless("tasks/get", task, `"taskId":"`+task+`"`, canPoll).member("status") == "input_required"
	})

	done := r.stateless("tools/call", "confirm", `"name":"confirm"`, canPoll).member("taskId")
	testenv.Eventually(t, "the other task has ended", func() bool {
		r.stateless("tasks/update", done, `"taskId":"`+done+`","inputResponses":{"1:sure":`+sure+`}`, canPoll)
		return r.stateless("tasks/get", done, `"taskId":"`+done+`"`, canPoll).member("status") == "completed"
	})

	varying := regexp.MustCompile(`[A-Z0-9]{13,}|At":"[^"]+|ttlMs":\d+`)
	for key, want := range map[string]string{
		"root": root1, recordKey(live): record1, recordKey(ended): tomb1,
		eventKey(live, stream, "1"): event1, eventKey(live, stream, "end"): response1,
		fmt.Sprintf("task/%x", sha256.Sum256([]byte(`"" "`+task+`"`))): task1,
		fmt.Sprintf("task/%x", sha256.Sum256([]byte(`"" "`+done+`"`))): done1,
	} {
		got, err := st.Get(t.Context(), key)
		if varying.ReplaceAllString(string(got), "…") != varying.ReplaceAllString(want, "…") {
			t.Errorf("%s holds %s (error: %v); want the form %s", key, got, err, want)
		}
	}
}
