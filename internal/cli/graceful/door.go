package graceful

import (
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// mostConns is more than the requests and streams that a replica will hold.
	mostConns = 250_000
	// At the limit, a connection gives way if it has gone graceTime without a request.
	graceTime = time.Second
	lookEvery = 50 * time.Millisecond
	warnEvery = time.Minute
)

// maxConns leaves a quarter of the descriptors for stores, databases and upstreams.
func maxConns(descriptors uint64) int { return int(min(descriptors/4*3, mostConns)) }

// A door is a listener that bounds its open connections. At the limit it closes
// unused ones, and while there are none, newcomers wait in the system's queue.
type door struct {
	*net.TCPListener
	limit  int64
	opened time.Time
	warned time.Time
	closed atomic.Bool

	count atomic.Int64
	// unused has an *atomic.Int64 for each connection: since when it has had no
	// request, counting from opened, or 0 while it has one.
	unused sync.Map
}

func newDoor(ln *net.TCPListener, limit int) *door {
	return &door{TCPListener: ln, limit: int64(limit), opened: time.Now()}
}

func (d *door) Accept() (net.Conn, error) {
	for d.count.Load() >= d.limit && !d.closed.Load() {
		if time.Since(d.warned) > warnEvery {
			d.warned = time.Now()
			slog.Warn("at the limit of connections, so unused ones are closed and new ones wait; raise the limit on open files, or add a replica", "limit", d.limit)
		}
		d.makeRoom()
		time.Sleep(lookEvery)
	}
	return d.TCPListener.Accept()
}

func (d *door) Close() error {
	d.closed.Store(true)
	return d.TCPListener.Close()
}

// makeRoom closes up to a tenth of the connections.
func (d *door) makeRoom() {
	wanted, stale := d.limit/10+1, int64(time.Since(d.opened)-graceTime)
	for key, value := range d.unused.Range {
		if since := value.(*atomic.Int64).Load(); since == 0 || since > stale {
			continue
		}
		conn := key.(net.Conn)
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn() // a goodbye could wait for a peer that does not read
		}
		_ = conn.Close() // the server may just have closed it
		if wanted--; wanted == 0 {
			return
		}
	}
}

// track is the server's ConnState. A request counts once its headers have arrived.
func (d *door) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		d.count.Add(1)
		d.unused.Store(conn, new(atomic.Int64))
		fallthrough
	case http.StateIdle:
		d.mark(conn, max(time.Since(d.opened), 1))
	case http.StateActive:
		d.mark(conn, 0)
	case http.StateClosed, http.StateHijacked:
		d.unused.Delete(conn)
		d.count.Add(-1)
	}
}

func (d *door) mark(conn net.Conn, since time.Duration) {
	if value, ok := d.unused.Load(conn); ok {
		value.(*atomic.Int64).Store(int64(since))
	}
}
