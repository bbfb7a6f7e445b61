package stores_test

import (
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
)

func recordKey(session string) string {
	id, _, _ := strings.Cut(session, ".")
	return "session/" + id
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

	varying := regexp.MustCompile(`[A-Z0-9]{13,}`)
	for key, want := range map[string]string{"root": root1, recordKey(live): record1, recordKey(ended): tomb1} {
		got, err := st.Get(t.Context(), key)
		if varying.ReplaceAllString(string(got), "…") != varying.ReplaceAllString(want, "…") {
			t.Errorf("%s holds %s (error: %v); want the form %s", key, got, err, want)
		}
	}
}
