package load

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"sync"
	"time"
)

// longestLine is above any reply of a workload.
const longestLine = 4 << 20

// Pipe returns n callers that share a stream of lines, such as a server's
// standard input and output. It reads until the stream is closed.
func Pipe(stdin io.Writer, stdout io.Reader, n int) *Pool {
	shared := &pipe{stdin: stdin, open: map[string]*pipeCaller{}, broken: make(chan struct{})}
	p := &Pool{handshakes: 1}
	for range n {
		p.wires = append(p.wires, &pipeCaller{pipe: shared, done: make(chan struct{}, 1), timer: time.NewTimer(patience)})
	}
	go func() {
		defer close(shared.broken)
		shared.err = shared.read(stdout)
	}()
	return p
}

type pipe struct {
	stdin io.Writer

	mu   sync.Mutex
	open map[string]*pipeCaller

	broken chan struct{}
	err    error
}

type pipeCaller struct {
	*pipe
	done  chan struct{}
	timer *time.Timer
	// due counts the messages to come.
	due                int
	out, events, reply []byte
}

func (p *pipe) read(stdout io.Reader) error {
	lines := bufio.NewScanner(stdout)
	for lines.Buffer(make([]byte, 64<<10), longestLine); lines.Scan(); {
		if err := p.deliver(lines.Bytes()); err != nil {
			return err
		}
	}
	return fmt.Errorf("the server's output ended: %w", cmp.Or(lines.Err(), io.EOF))
}

// deliver waits for all of a call's progress, even if its reply overtakes some.
func (p *pipe) deliver(line []byte) error {
	serial := SerialOf(line)
	isReply := serial != nil
	if !isReply {
		serial = serialAt(line, `"progressToken":`)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.open[string(serial)]
	switch {
	case serial == nil && bytes.Contains(line, []byte(`"method":"notifications/`)): // such as a task's status
		return nil
	case c == nil:
		return fmt.Errorf("a message for no open call: %.400q", line)
	case isReply:
		c.reply = append(c.reply[:0], line...)
	default:
		c.events = AppendEvent(c.events, line)
	}
	if c.due--; c.due == 0 {
		delete(p.open, string(serial))
		c.done <- struct{}{}
	}
	return nil
}

func (c *pipeCaller) exchange(r *request) ([]byte, error) {
	if r.id != nil {
		c.mu.Lock()
		c.open[string(r.id)], c.due, c.events = c, r.progress+1, c.events[:0]
		c.mu.Unlock()
	}
	c.out = append(append(c.out[:0], r.body...), '\n')
	if _, err := c.stdin.Write(c.out); err != nil || r.id == nil {
		return nil, err
	}
	c.timer.Reset(patience)
	select {
	case <-c.done:
	case <-c.broken:
		return nil, c.err
	case <-c.timer.C:
		return nil, fmt.Errorf("call %s is still open after %v", r.id, patience)
	}
	if r.progress == 0 {
		return c.reply, nil
	}
	c.events = AppendEvent(c.events, c.reply)
	return c.events, nil
}
