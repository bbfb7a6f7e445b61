package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"time"
)

// repeater returns what takes call to its end, under a new serial each time.
func repeater(w wire, call Call, stateless bool) func() error {
	if call.Task && !stateless {
		call = call.with("task", Object{"ttl": time.Hour.Milliseconds()})
	}
	first, finish := newRequest(call, stateless), newChecker(call.Want, call.Progress).check
	switch {
	case call.Task:
		finish = fetchTask(w, call, stateless)
	case call.Question != nil && stateless:
		finish = retry(w, call)
	case call.Question != nil:
		first.answer = call.Question.answerer()
	}
	serial := make([]byte, 0, len(Serial))
	return func() error {
		serial = NextSerial(serial[:0])
		reply, err := w.exchange(first.stamp(serial))
		if err != nil {
			return err
		}
		return finish(reply, serial)
	}
}

// with returns c with one more parameter.
func (c Call) with(name string, value any) Call {
	params := Object{name: value}
	maps.Copy(params, c.Params)
	c.Params = params
	return c
}

// A sequel is a later request of a call, with a text of the server's in it.
type sequel struct {
	*request
	key          string
	ownID, whole []byte
}

// send gives the request an id of its own, and leaves the call's serial in its
// arguments. The reply gets that serial as its id, as a checker expects.
func (s *sequel) send(w wire, serial, text []byte) ([]byte, error) {
	const params = `"params":{`
	r := *s.stamp(serial)
	if text != nil {
		head, tail, _ := bytes.Cut(r.body, []byte(params))
		s.whole = fmt.Appendf(s.whole[:0], `%s%s"%s":"%s"`, head, params, s.key, text)
		if tail[0] != '}' {
			s.whole = append(s.whole, ',')
		}
		s.whole = append(s.whole, tail...)
		r.body = s.whole
	}
	if len(r.name) == 0 {
		r.name = text
	}
	s.ownID = NextSerial(s.ownID[:0])
	r.id = s.ownID
	copy(SerialOf(r.body), r.id)
	reply, err := w.exchange(&r)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(SerialOf(reply), r.id) {
		return nil, fmt.Errorf("call %s got the reply %.400q", r.id, reply)
	}
	copy(SerialOf(reply), serial)
	return reply, nil
}

// retry answers a question of the stateless era, by sending the call again.
func retry(w wire, call Call) func(reply, serial []byte) error {
	q := call.Question
	asked := newChecker(Object{"resultType": "input_required", "inputRequests": Object{q.Key: q.request()}}, 0)
	again := &sequel{request: newRequest(call.with("inputResponses", Object{q.Key: q.Answer}), true), key: "requestState"}
	result := newChecker(call.Want, 0)
	return func(reply, serial []byte) (err error) {
		state := textAt(reply, again.key)
		if state != nil { // it is new each time, and would have every question decoded
			reply = bytes.Replace(reply, state, nil, 1)
		}
		if err := asked.check(reply, serial); err != nil {
			return err
		}
		if reply, err = again.send(w, serial, state); err != nil {
			return err
		}
		return result.check(reply, serial)
	}
}

func (q *Question) request() Object {
	return Object{"method": "elicitation/create", "params": q.Params}
}

// answerer answers a question of the handshake era, which is a request of the server's.
func (q *Question) answerer() func([]byte) ([]byte, error) {
	want, answer := Encode(q.request()), Encode(q.Answer)
	var good []byte
	return func(message []byte) ([]byte, error) {
		var asked struct{ ID, Params json.RawMessage }
		if err := json.Unmarshal(message, &asked); err != nil {
			return nil, err
		}
		if good == nil || !bytes.Equal(asked.Params, good) {
			if err := fitsJSON(message, want); err != nil {
				return nil, fmt.Errorf("wrong question: %w, in %.400q", err, message)
			}
			good = asked.Params
		}
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, asked.ID, answer), nil
	}
}

// fetchTask polls a task of the extension without a pause, until it has its
// result. A task of the handshake era needs no poll: tasks/result waits for it.
func fetchTask(w wire, call Call, stateless bool) func(reply, serial []byte) error {
	fetch := Call{Method: "tasks/get", Task: true}
	if !stateless {
		fetch = Call{Method: "tasks/result"}
	}
	poll := &sequel{request: newRequest(fetch, stateless), key: "taskId"}
	result := &taskChecker{want: newForm(Encode(call.Want), []byte(Serial))}
	return func(reply, serial []byte) (err error) {
		id := bytes.Clone(textAt(reply, poll.key))
		if id == nil {
			return fmt.Errorf("call %s started no task: %.400q", serial, reply)
		}
		for deadline := time.Now().Add(patience); ; {
			if reply, err = poll.send(w, serial, id); err != nil {
				return err
			}
			if string(textAt(reply, "status")) != "working" || time.Now().After(deadline) {
				return result.check(reply, serial)
			}
		}
	}
}
