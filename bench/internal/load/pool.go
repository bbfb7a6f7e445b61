package load

import (
	"encoding/json"
	"io"
)

// A wire carries one caller's requests to a server, one at a time.
type wire interface {
	// exchange returns the reply, or an event stream that ends with it. That is
	// valid until the next exchange. A request with no id has no reply.
	exchange(*request) ([]byte, error)
}

// A request is a message, and what a wire needs to know of it.
type request struct {
	method, bearer string
	id, name, body []byte
	// progress is how many notifications belong to it.
	progress int
	// answer, if set, replies to a request that the server makes meanwhile.
	answer func(question []byte) ([]byte, error)

	nameForm, bodyForm form
}

func newRequest(call Call, stateless bool) *request {
	return &request{
		method: call.Method, bearer: call.Bearer, progress: call.Progress,
		nameForm: newForm([]byte(call.Name), []byte(Serial)), bodyForm: newForm(call.encode(stateless), []byte(Serial)),
	}
}

func (r *request) stamp(serial []byte) *request {
	r.id, r.name, r.body = serial, r.nameForm.stamp(serial), r.bodyForm.stamp(serial)
	return r
}

// A Pool is some callers of one server. Their calls are of the stateless era
// until [Pool.Handshake].
type Pool struct {
	wires []wire
	// handshakes is how many of the wires need one: each connection does.
	handshakes int
	sessions   bool
}

// Close closes the connections. It ends no session.
func (p *Pool) Close() {
	for _, w := range p.wires {
		if c, ok := w.(io.Closer); ok {
			c.Close()
		}
	}
}

// Handshake gives each connection a session of its own, fit for call.
func (p *Pool) Handshake(call Call) error {
	p.sessions = true
	return each(p.handshakes, func(worker int) error { return handshake(p.wires[worker], call) })
}

func handshake(w wire, next Call) error {
	initialize := Call{
		Method: "initialize",
		Params: Object{"protocolVersion": SessionRevision, "capabilities": next.capabilities(), "clientInfo": clientInfo},
		Want:   Object{"protocolVersion": SessionRevision},
	}
	if err := repeater(w, initialize, false)(); err != nil {
		return err
	}
	_, err := w.exchange(&request{body: []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)})
	return err
}

// Abandon starts n sessions, makes one call on each, and leaves them.
func (p *Pool) Abandon(n int, call Call) error {
	return share(len(p.wires), n, func(worker, _ int) error {
		if err := handshake(p.wires[worker], call); err != nil {
			return err
		}
		return repeater(p.wires[worker], call, false)()
	})
}

// Repeat returns the Source that makes call over and over.
func (p *Pool) Repeat(call Call) Source {
	var repeaters []func() error
	for _, w := range p.wires {
		repeaters = append(repeaters, repeater(w, call, !p.sessions))
	}
	return Repeat(len(repeaters), func(worker int) error { return repeaters[worker]() })
}

// Once makes call with [Serial] as it is, and returns the result unchecked. For a
// server whose wording is its own, that can be checked once and then wanted.
func (p *Pool) Once(call Call) (json.RawMessage, error) {
	reply, err := p.wires[0].exchange(newRequest(call, !p.sessions).stamp([]byte(Serial)))
	if err != nil {
		return nil, err
	}
	return resultOf(reply)
}
