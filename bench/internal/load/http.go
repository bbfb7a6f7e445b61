package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
)

// A Pool is [InFlight] connections to one server.
type Pool struct{ conns []*conn }

// Dial connects to a host and port. Calls are of the stateless era until
// [Pool.Handshake].
func Dial(address string) (*Pool, error) {
	p := new(Pool)
	for range InFlight {
		c, err := dial(address)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.conns = append(p.conns, c)
	}
	return p, nil
}

// Close closes the connections. It ends no session.
func (p *Pool) Close() {
	for _, c := range p.conns {
		c.Close()
	}
}

// Handshake gives each connection a session of its own.
func (p *Pool) Handshake() error {
	return each(func(worker int) error { return p.conns[worker].handshake() })
}

// Abandon starts n sessions, makes one call on each, and leaves them.
func (p *Pool) Abandon(n int, call Call) error {
	return share(n, func(worker, _ int) error {
		c := p.conns[worker]
		if err := c.handshake(); err != nil {
			return err
		}
		return c.repeater(call)()
	})
}

// Repeat returns the Source that makes call over and over.
func (p *Pool) Repeat(call Call) Source {
	var repeaters []func() error
	for _, c := range p.conns {
		repeaters = append(repeaters, c.repeater(call))
	}
	return Repeat(func(worker int) error { return repeaters[worker]() })
}

func (c *conn) repeater(call Call) func() error {
	request, result := c.prepare(call), newChecker(call.Want, call.Progress)
	if call.Question == nil {
		return func() error {
			_, err := c.call(request, result)
			return err
		}
	}
	question := newChecker(call.Question, 0)
	return func() error {
		if _, err := c.call(request, question); err != nil {
			return err
		}
		return c.answer(call, result)
	}
}

// answer sends call again, with its answers to the question in c.body. The
// arguments keep their serial, and the request gets a new id.
func (c *conn) answer(call Call, result *checker) error {
	var asked struct {
		ID     json.RawMessage
		Result struct{ RequestState string }
	}
	if err := json.Unmarshal(messages(c.body.Bytes())[0], &asked); err != nil {
		return err
	}
	call.Params = maps.Clone(call.Params)
	call.Params["inputResponses"] = call.Answers
	if state := asked.Result.RequestState; state != "" {
		call.Params["requestState"] = state
	}
	request, id := c.prepare(call).stamp(asked.ID), NextSerial(nil)
	copy(SerialOf(request), id)
	if _, err := c.exchange(request, http.StatusOK); err != nil {
		return err
	}
	got := SerialOf(c.body.Bytes())
	if !bytes.Equal(got, id) {
		return fmt.Errorf("call %s got the reply to %q", id, got)
	}
	copy(got, asked.ID) // the checker expects one serial throughout
	return result.check(c.body.Bytes(), asked.ID)
}
