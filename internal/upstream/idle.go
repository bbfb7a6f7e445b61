package upstream

import (
	"maps"
	"strconv"
	"time"

	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// spareTime is how long an unused spare is kept.
	spareTime = 2 * time.Minute
	// A child is kept this long for the answer to a question, at most this long
	// for a task, and this long for a finished task to be read again.
	questionTime, taskTime, resultTime = 15 * time.Minute, 24 * time.Hour, time.Minute
	// maxPending bounds the questions and tasks that a child is known to have open.
	maxPending = 10_000
)

func (p *pool) idleTime(k key) time.Duration {
	switch idle := p.upstream.spec.IdleTimeout; {
	case k.Owner.Kind == aRequest:
		return 0
	case p.isSpare(k):
		return min(idle, spareTime)
	default:
		return idle
	}
}

// review ends c if nothing needs it, and otherwise sets a time to look again.
// A busy child thus costs no timer for each call.
func (p *pool) review(c *child) {
	if p.children[c.key()] != c {
		return
	}
	idle := p.idleTime(c.key())
	left := idle - time.Duration(clock()-c.used.Load())
	maps.DeleteFunc(c.pending, func(_ string, lapses time.Time) bool { return time.Until(lapses) <= 0 })
	switch {
	case c.users > 0 || len(c.pending) > 0:
		c.reaper.Reset(max(min(idle, resultTime), time.Second))
	case left > 0:
		c.reaper.Reset(left)
	default:
		p.evict(c, "it was idle")
	}
}

// notePending keeps c for as long as result invites its caller to come back.
func (p *pool) notePending(c *child, req *mcp.Request, result mcp.Object) {
	answered, asked := req.Params.Text("requestState"), result.Text("requestState")
	task := ""
	if mcp.ConcernsTask(req.Method) {
		task = req.Target()
	} else if isTask(result) {
		task = result.Text("taskId")
	}
	if answered == "" && asked == "" && task == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(c.pending, "question "+answered)
	switch status := mcp.TaskStatus(result.Text("status")); {
	case asked != "":
		c.keep("question "+asked, questionTime)
	case task == "" || result == nil:
	case status == mcp.TaskWorking || status == mcp.TaskInputRequired:
		ttl, err := strconv.ParseInt(string(result.Get("ttlMs")), 10, 64)
		if err != nil || ttl > taskTime.Milliseconds() {
			ttl = taskTime.Milliseconds()
		}
		c.keep("task "+task, time.Duration(ttl)*time.Millisecond)
	case status != "" || req.Method == mcp.MethodCancelTask:
		c.keep("task "+task, min(resultTime, p.upstream.spec.IdleTimeout))
	}
}

func (c *child) keep(reason string, d time.Duration) {
	if c.pending == nil {
		c.pending = map[string]time.Time{}
	}
	if _, known := c.pending[reason]; known || len(c.pending) < maxPending {
		c.pending[reason] = time.Now().Add(d)
	}
}
