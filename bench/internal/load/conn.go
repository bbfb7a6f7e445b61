package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// A conn is one HTTP/1.1 connection. It writes prepared bytes, because an
// http.Client costs more than the faster servers do.
type conn struct {
	net.Conn
	address string
	reader  *bufio.Reader
	body    bytes.Buffer
	// session is the id that calls carry, or "" in the stateless era.
	session string
}

func dial(address string) (*conn, error) {
	c, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	// Streams closed by the ten thousand would otherwise use up the ports in TIME_WAIT.
	if err := c.(*net.TCPConn).SetLinger(0); err != nil {
		c.Close()
		return nil, err
	}
	return &conn{Conn: c, address: address, reader: bufio.NewReader(c)}, nil
}

// prepare returns the whole request that makes call on c.
func (c *conn) prepare(call Call) form {
	headers := c.sessionHeaders()
	if c.session == "" {
		headers = "Mcp-Protocol-Version: " + StatelessRevision + "\r\nMcp-Method: " + call.Method + "\r\n"
		if call.Name != "" {
			headers += "Mcp-Name: " + call.Name + "\r\n"
		}
	}
	if call.Bearer != "" {
		headers += "Authorization: Bearer " + call.Bearer + "\r\n"
	}
	return newForm(c.post(headers, call.request(c.session == "")), []byte(Serial))
}

func (c *conn) sessionHeaders() string {
	return "Mcp-Protocol-Version: " + SessionRevision + "\r\nMcp-Session-Id: " + c.session + "\r\n"
}

func (c *conn) post(headers string, body []byte) []byte {
	return fmt.Appendf(nil, "POST /mcp HTTP/1.1\r\nHost: %s\r\nAccept: application/json, text/event-stream\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n%s\r\n%s", c.address, len(body), headers, body)
}

// send writes a request, and returns as soon as the response begins.
func (c *conn) send(request []byte) (*http.Response, error) {
	if err := c.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.reader, nil)
}

// exchange sends a request and leaves the whole reply in c.body.
func (c *conn) exchange(request []byte, status int) (http.Header, error) {
	resp, err := c.send(request)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(resp.Body); err != nil {
		return nil, err
	}
	if resp.StatusCode != status {
		return nil, fmt.Errorf("got HTTP %s, want %d: %.400q", resp.Status, status, c.body.Bytes())
	}
	return resp.Header, nil
}

// call sends request under a new serial, and checks the reply.
func (c *conn) call(request form, reply *checker) (http.Header, error) {
	serial := NextSerial(make([]byte, 0, len(Serial)))
	header, err := c.exchange(request.stamp(serial), http.StatusOK)
	if err != nil {
		return nil, err
	}
	return header, reply.check(c.body.Bytes(), serial)
}

var initialize = Call{
	Method: "initialize",
	Params: Object{"protocolVersion": SessionRevision, "capabilities": Object{}, "clientInfo": clientInfo},
	Want:   Object{"protocolVersion": SessionRevision},
}

// handshake moves c to a new session.
func (c *conn) handshake() error {
	header, err := c.call(newForm(c.post("", initialize.request(false)), []byte(Serial)), newChecker(initialize.Want, 0))
	if err != nil {
		return err
	}
	if c.session = header.Get("Mcp-Session-Id"); c.session == "" {
		return errors.New("the server started no session")
	}
	_, err = c.exchange(c.post(c.sessionHeaders(), []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)), http.StatusAccepted)
	return err
}
