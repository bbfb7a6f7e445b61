package httpserver

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func FuzzEventID(f *testing.F) {
	for _, id := range []string{"STREAM.0.MQ", "STREAM.-1.ImEi", "../other.1.MQ", "A.+1.MQ!", "A.1.MQo", ".."} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		at, ok := parseCursor("own", id)
		if !ok {
			return
		}
		if key := at.nextKey(); !strings.HasPrefix(key, "event/1/own/") || strings.Count(key, "/") != 4 {
			t.Errorf("%q leads out of its session, to %q", id, key)
		}
		// Both are written back, within a line of an event.
		if !json.Valid(at.request) || strings.ContainsAny(at.position()+string(at.request), "\r\n\x00") {
			t.Errorf("%q would break the stream", id)
		}
		if again, _ := parseCursor("own", at.position()); !reflect.DeepEqual(again, at) {
			t.Errorf("%q reads as %v, and its position as %v", id, at, again)
		}
	})
}
