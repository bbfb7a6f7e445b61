package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const accept = "application/json, text/event-stream"

// A conn is one HTTP/1.1 connection. It writes prepared bytes, because an
// http.Client costs more than the faster servers do.
type conn struct {
	net.Conn
	address string
	reader  *bufio.Reader
	body    bytes.Buffer
	out     []byte
	// session is the headers that calls carry, or "" in the stateless era.
	session string
	// aside carries answers to the server's questions, while a call's stream is open.
	aside *conn
}

// Dial makes n connections to a host and port.
func Dial(address string, n int) (*Pool, error) {
	p := &Pool{handshakes: n}
	for range n {
		c, err := dial(address)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.wires = append(p.wires, c)
	}
	return p, nil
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

func (c *conn) Close() error {
	if c.aside != nil {
		c.aside.Close()
	}
	return c.Conn.Close()
}

// post returns the HTTP request for r, valid until the next.
func (c *conn) post(r *request) []byte {
	out := append(append(c.out[:0], "POST /mcp HTTP/1.1\r\nHost: "...), c.address...)
	out = append(out, "\r\nAccept: "+accept+"\r\nContent-Type: application/json\r\nContent-Length: "...)
	out = append(strconv.AppendInt(out, int64(len(r.body)), 10), "\r\n"...)
	switch {
	case r.method == "initialize":
	case c.session != "":
		out = append(out, c.session...)
	default:
		out = appendHeader(appendHeader(out, "Mcp-Protocol-Version: ", StatelessRevision), "Mcp-Method: ", r.method)
		out = appendHeader(out, "Mcp-Name: ", r.name)
	}
	out = appendHeader(out, "Authorization: Bearer ", r.bearer)
	c.out = append(append(out, "\r\n"...), r.body...)
	return c.out
}

func appendHeader[T string | []byte](out []byte, start string, value T) []byte {
	if len(value) == 0 {
		return out
	}
	return append(append(append(out, start...), value...), "\r\n"...)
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

func (c *conn) exchange(r *request) ([]byte, error) {
	resp, err := c.send(c.post(r))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	c.body.Reset()
	status := http.StatusOK
	if r.id == nil {
		status = http.StatusAccepted
	}
	if r.answer != nil && resp.StatusCode == status {
		if err := c.answer(resp.Body, r); err != nil {
			return nil, err
		}
	}
	if _, err := c.body.ReadFrom(resp.Body); err != nil {
		return nil, err
	}
	if resp.StatusCode != status {
		return nil, fmt.Errorf("got HTTP %s, want %d: %.400q", resp.Status, status, c.body.Bytes())
	}
	if r.method == "initialize" {
		id := resp.Header.Get("Mcp-Session-Id")
		if id == "" {
			return nil, errors.New("the server started no session")
		}
		c.session = "Mcp-Protocol-Version: " + SessionRevision + "\r\nMcp-Session-Id: " + id + "\r\n"
	}
	return c.body.Bytes(), nil
}

// answer reads a stream up to its first message, which is a question, and answers that.
func (c *conn) answer(stream io.Reader, r *request) (err error) {
	for !bytes.HasSuffix(c.body.Bytes(), []byte("}\n\n")) {
		c.body.Grow(4 << 10)
		room := c.body.AvailableBuffer()
		n, err := stream.Read(room[:cap(room)])
		if c.body.Write(room[:n]); err != nil {
			return fmt.Errorf("waiting for a question: %w, after %.400q", err, c.body.Bytes())
		}
	}
	if c.aside == nil {
		if c.aside, err = dial(c.address); err != nil {
			return err
		}
	}
	c.aside.session = c.session
	for question := range messages(c.body.Bytes()) {
		answer, err := r.answer(question)
		if err != nil {
			return err
		}
		if _, err := c.aside.exchange(&request{body: answer}); err != nil {
			return err
		}
	}
	c.body.Reset()
	return nil
}
