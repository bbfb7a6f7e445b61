package load

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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
	if c.good.data != nil && bytes.Equal(reply, c.good.stamp(serial)) {
		return nil
	}
	got := append(append([]byte("["), bytes.Join(messages(reply), []byte(","))...), ']')
	if err := fitsJSON(got, c.want.stamp(serial)); err != nil {
		return fmt.Errorf("wrong reply to call %s: %w, in %.400q", serial, err, reply)
	}
	c.good = newForm(reply, serial)
	return nil
}

func messages(reply []byte) [][]byte {
	if bytes.HasPrefix(reply, []byte("{")) {
		return [][]byte{reply}
	}
	var all [][]byte
	for line := range bytes.Lines(reply) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && len(bytes.TrimSpace(data)) > 0 {
			all = append(all, data)
		}
	}
	return all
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
