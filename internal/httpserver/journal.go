package httpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// replayAge is how long a recorded event can be fetched again.
	replayAge = 5 * time.Minute
	// streamBudget bounds the notifications recorded for one request, and
	// replicaBudget all that a replica records within replayAge.
	streamBudget, replicaBudget = 1 << 20, 128 << 20
	// eventOverhead is roughly what a store spends on an event besides its data.
	eventOverhead = 200
)

// A journal records the streams of handshake-era requests in the store, so that
// a client can continue one on any replica.
//
// An event's id is STREAM.NUMBER.REQUEST, the last being the request's id in
// base64. Its key is event/1/SESSION/STREAM/NUMBER, with "end" for the response.
type journal struct {
	node    *cluster.Node
	running *cluster.Topic[string]

	mu     sync.Mutex
	open   map[string]bool // by key prefix
	budget *quota.Quota    // made anew for each window
	window time.Time
}

func (j *journal) join(node *cluster.Node) {
	j.node, j.open = node, map[string]bool{}
	j.running = node.NewTopic("running", func(prefix string) int {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.open[prefix] {
			return 1
		}
		return 0
	})
}

// spend takes size from the replica's budget, if caller may have that much.
func (j *journal) spend(caller *mcp.Caller, size int) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if time.Since(j.window) > replayAge {
		j.window, j.budget = time.Now(), quota.New(replicaBudget, "bytes of recorded events")
	}
	return j.budget.Take(caller, size) == nil
}

// A cursor is a place in a recorded stream.
type cursor struct {
	session, stream string
	number          int
	request         json.RawMessage
}

func (c *cursor) position() string {
	return c.stream + "." + strconv.Itoa(c.number) + "." + base64.RawURLEncoding.EncodeToString(c.request)
}

// streamLetters are those of [rand.Text].
const streamLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"

func parseCursor(session, id string) (*cursor, bool) {
	parts := strings.Split(id, ".")
	if len(parts) != 3 || len(id) > 300 || strings.Trim(parts[0], streamLetters) != "" {
		return nil, false
	}
	number, err := strconv.Atoi(parts[1])
	request, _ := base64.RawURLEncoding.DecodeString(parts[2])
	request = bytes.TrimSpace(request) // it is written back within one line
	return &cursor{session, parts[0], number, request}, err == nil && jsonrpc.IsID(request) && json.Valid(request)
}

func (c *cursor) prefix() string  { return "event/1/" + c.session + "/" + c.stream + "/" }
func (c *cursor) nextKey() string { return c.prefix() + strconv.Itoa(c.number+1) }
func (c *cursor) endKey() string  { return c.prefix() + "end" }

// finished is the number in the id of a response, after which nothing comes.
const finished = -1

// noResponse is recorded as the end of a cancelled request.
const noResponse = "-"

// A recording is the writing end of one stream.
type recording struct {
	cursor
	journal *journal
	caller  *mcp.Caller
	size    int
}

// record returns nil where a stream cannot be recorded.
func (j *journal) record(caller *mcp.Caller, session string, request json.RawMessage) *recording {
	if !j.node.HasStore() || len(request) > 128 {
		return nil
	}
	r := &recording{session: session, stream: rand.Text(), request: request, journal: j, caller: caller}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.open[r.prefix()] = true
	return r
}

func (r *recording) hasRoom() bool { return r.size < streamBudget }

// add records an event and returns its id, or "" if it could not.
func (r *recording) add(data []byte, last bool) string {
	key, value := r.nextKey(), []byte(noResponse)
	if last {
		key = r.endKey()
	}
	if data != nil {
		value = append([]byte(nil), data...)
	}
	if !r.journal.spend(r.caller, len(value)+eventOverhead) {
		return ""
	}
	r.size += len(value) + eventOverhead
	if ok, _ := r.journal.node.Swap(context.Background(), key, nil, value, replayAge); !ok {
		r.size = streamBudget // spare later notifications the wait
		return ""
	}
	if r.number++; last {
		r.number = finished
	}
	return r.position()
}

func (r *recording) close() {
	r.journal.mu.Lock()
	defer r.journal.mu.Unlock()
	delete(r.journal.open, r.prefix())
}
