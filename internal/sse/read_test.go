package sse

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

type parsedEvent struct{ id, name, data string }

func readEvents(r *Reader) ([]parsedEvent, error) {
	var events []parsedEvent
	for {
		e, err := r.Next()
		if err != nil {
			return events, err
		}
		events = append(events, parsedEvent{e.ID, e.Name, string(e.Data)})
	}
}

var readCases = map[string]struct {
	stream string
	want   []parsedEvent
}{
	"several data lines":     {"data: a\ndata:b\ndata:  c\n\n", []parsedEvent{{data: "a\nb\n c"}}},
	"empty data":             {"data\n\ndata:\ndata\n\n", []parsedEvent{{}, {data: "\n"}}},
	"no data":                {"event: x\n\n: comment\n\ndata: a\n\n", []parsedEvent{{data: "a"}}},
	"CR and CRLF":            {"data: a\r\rdata: b\r\ndata: c\r\n\r\n", []parsedEvent{{data: "a"}, {data: "b\nc"}}},
	"one byte-order mark":    {"\uFEFFdata: a\n\n\uFEFFdata: b\n\n", []parsedEvent{{data: "a"}}},
	"ids persist, not names": {"id: 1\nevent: x\ndata: a\n\ndata: b\n\nid\ndata: c\n\n", []parsedEvent{{"1", "x", "a"}, {"1", "", "b"}, {"", "", "c"}}},
	"an id with NUL":         {"id: 1\nid: 2\x00\ndata: a\n\n", []parsedEvent{{"1", "", "a"}}},
	"unknown fields":         {"Data: x\ndata : y\ndata: a:b\n\n", []parsedEvent{{data: "a:b"}}},
	"cut short":              {"data: a\n\ndata: b\n", []parsedEvent{{data: "a"}}},
	"past the buffer":        {"data: " + strings.Repeat("x", 9000) + "\n\n", []parsedEvent{{data: strings.Repeat("x", 9000)}}},
}

func TestReader(t *testing.T) {
	for name, c := range readCases {
		for _, src := range []io.Reader{strings.NewReader(c.stream), iotest.OneByteReader(strings.NewReader(c.stream))} {
			if got, err := readEvents(NewReader(src, 9000)); !reflect.DeepEqual(got, c.want) || !errors.Is(err, io.EOF) {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
			}
		}
	}
}

func TestReaderResumesFromTheLastWholeEvent(t *testing.T) {
	r := NewReader(strings.NewReader("id: 1\nretry: 250\nretry: +9\n\nid: 2\ndata: lost"), 100)
	if got, _ := readEvents(r); got != nil || r.LastID != "1" || r.Retry != 250*time.Millisecond {
		t.Errorf("got %q, id %q, retry %v", got, r.LastID, r.Retry)
	}
	r.Reset(strings.NewReader("data: a\n\n"))
	if got, _ := readEvents(r); !reflect.DeepEqual(got, []parsedEvent{{"1", "", "a"}}) {
		t.Errorf("after Reset: %q", got)
	}
}

func TestReaderDoesNotWaitAfterCR(t *testing.T) {
	blocked := iotest.ErrReader(errors.New("read past the event"))
	if e, err := NewReader(io.MultiReader(strings.NewReader("data: a\r\r"), blocked), 100).Next(); err != nil || string(e.Data) != "a" {
		t.Errorf("got %q, %v", e.Data, err)
	}
}

func TestReaderIsBounded(t *testing.T) {
	for _, stream := range []string{strings.Repeat("x", 200), strings.Repeat("data: x\n", 60)} {
		if _, err := NewReader(strings.NewReader(stream), 100).Next(); !errors.Is(err, ErrTooLong) {
			t.Errorf("%.20q: got %v", stream, err)
		}
	}
}

// parseWhole follows the standard's steps on a stream that is all in memory.
func parseWhole(stream string) []parsedEvent {
	var events []parsedEvent
	var e parsedEvent
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(stream, "\uFEFF")), "\n")
	for _, line := range lines[:len(lines)-1] {
		name, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimPrefix(value, " "); {
		case line == "":
			if e.data != "" {
				events = append(events, parsedEvent{e.id, e.name, e.data[:len(e.data)-1]})
			}
			e = parsedEvent{id: e.id}
		case name == "data":
			e.data += value + "\n"
		case name == "event":
			e.name = value
		case name == "id" && !strings.Contains(value, "\x00"):
			e.id = value
		}
	}
	return events
}

func FuzzReader(f *testing.F) {
	for _, c := range readCases {
		f.Add([]byte(c.stream))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		want := parseWhole(string(stream))
		for _, src := range []io.Reader{bytes.NewReader(stream), iotest.OneByteReader(bytes.NewReader(stream))} {
			if got, err := readEvents(NewReader(src, len(stream))); !reflect.DeepEqual(got, want) || !errors.Is(err, io.EOF) {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}
