package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// Once makes call with [Serial] as it is, and returns the result unchecked. For a
// server whose wording is its own, that can be checked once and then wanted.
func (p *Pool) Once(call Call) (json.RawMessage, error) {
	c := p.conns[0]
	if _, err := c.exchange(c.prepare(call).data, http.StatusOK); err != nil {
		return nil, err
	}
	var reply struct{ Result json.RawMessage }
	var err error
	for _, message := range messages(c.body.Bytes()) {
		err = cmp.Or(err, json.Unmarshal(message, &reply))
	}
	if err != nil || reply.Result == nil {
		return nil, fmt.Errorf("got no result in %.400q", c.body.Bytes())
	}
	return reply.Result, nil
}
