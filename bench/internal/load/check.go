package load

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
)

// A checker holds replies to what one [Call] wants.
//
// Decoding every reply would cost more than the faster servers spend on making
// it. So a reply that is byte for byte the last good one, with the new serial in
// place of the old, is good too. Any other is decoded.
type checker struct {
	want form // a JSON array of the messages
	good form
	got  []byte
}

func newChecker(result Object, progress int) *checker {
	var messages []json.RawMessage
	for step := range progress {
		params := Object{"progressToken": json.Number(Serial), "progress": step + 1, "total": progress}
		messages = append(messages, Encode(Object{"method": "notifications/progress", "params": params}))
	}
	messages = append(messages, Call{Want: result}.Reply())
	return &checker{want: newForm(Encode(messages), []byte(Serial))}
}

// check takes a JSON message or an event stream.
func (c *checker) check(reply, serial []byte) error {
	got := append(c.got[:0], '[')
	for message := range messages(reply) {
		if len(got) > 1 {
			got = append(got, ',')
		}
		got = append(got, message...)
	}
	got = append(got, ']')
	if c.got = got; c.good.data != nil && bytes.Equal(got, c.good.stamp(serial)) {
		return nil
	}
	if err := fitsJSON(got, c.want.stamp(serial)); err != nil {
		return fmt.Errorf("wrong reply to call %s: %w, in %.400q", serial, err, reply)
	}
	c.good = newForm(got, serial)
	return nil
}

// messages leaves out the ids of events, which differ from one reply to the next.
func messages(reply []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if bytes.HasPrefix(reply, []byte("{")) {
			yield(reply)
			return
		}
		for line := range bytes.Lines(reply) {
			if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && len(bytes.TrimSpace(data)) > 0 && !yield(data) {
				return
			}
		}
	}
}

// A taskChecker holds the last reply about a task to what its call wants. Such
// replies differ in ids and times, so after the first it compares their content.
type taskChecker struct {
	want, content form
}

func (c *taskChecker) check(reply, serial []byte) error {
	if c.content.data != nil && bytes.Contains(reply, c.content.stamp(serial)) && !bytes.Contains(reply, []byte(`"isError":true`)) {
		return nil
	}
	result, err := resultOf(reply)
	if inner, _ := resultOf(result); inner != nil { // the extension puts it in the task
		result = inner
	}
	var parts struct{ Content json.RawMessage }
	if err := cmp.Or(err, fitsJSON(result, c.want.stamp(serial)), json.Unmarshal(result, &parts)); err != nil {
		return fmt.Errorf("wrong result of task %s: %w, in %.400q", serial, err, reply)
	}
	c.content = newForm(parts.Content, serial)
	return nil
}

// resultOf returns the result in a JSON message or an event stream.
func resultOf(reply []byte) (json.RawMessage, error) {
	for message := range messages(reply) {
		var parsed struct{ Result json.RawMessage }
		if json.Unmarshal(message, &parsed) == nil && parsed.Result != nil {
			return parsed.Result, nil
		}
	}
	return nil, fmt.Errorf("got no result in %.400q", reply)
}

func fitsJSON(got, want []byte) error {
	var g, w any
	if err := errors.Join(json.Unmarshal(got, &g), json.Unmarshal(want, &w)); err != nil {
		return err
	}
	return fits(g, w)
}

// fits returns how got differs from want, apart from further members of objects.
func fits(got, want any) error {
	switch want := want.(type) {
	case Object:
		return fitsObject(got, want)
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			return fmt.Errorf("got %d elements, want %d", len(got), len(want))
		}
		for i := range want {
			if err := fits(got[i], want[i]); err != nil {
				return fmt.Errorf("%d: %w", i, err)
			}
		}
		return nil
	case string:
		// The text copy of structured content may order its members as it likes.
		if got, ok := got.(string); ok && strings.HasPrefix(want, "{") {
			return fitsJSON([]byte(got), []byte(want))
		}
	}
	if got != want {
		return fmt.Errorf("got %.80q, want %.80q", fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

func fitsObject(value any, want Object) error {
	got, ok := value.(Object)
	if !ok {
		return errors.New("not an object")
	}
	if got["isError"] == true {
		return errors.New("the tool failed")
	}
	for name := range want {
		if err := fits(got[name], want[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
