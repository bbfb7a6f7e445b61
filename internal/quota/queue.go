package quota

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kedge-mcp/kedge/mcp"
)

// maxWaiting bounds the work that one party has waiting in a Queue.
const maxWaiting = 1000

// A party is whom work is for: a caller or, if that is anonymous, a session.
// Work that has neither is one party's.
type party struct {
	identity
	session string
}

type partyKey struct{}

// NewContext says whom the work done under ctx is for.
func NewContext(ctx context.Context, req *mcp.Request) context.Context {
	var p party
	switch {
	case req.Caller != nil:
		p.identity = identity{req.Caller.Issuer, req.Caller.Subject}
	case req.Session != nil:
		p.session = req.Session.ID()
	default:
		return ctx
	}
	return context.WithValue(ctx, partyKey{}, p)
}

func partyOf(ctx context.Context) party {
	p, _ := ctx.Value(partyKey{}).(party)
	return p
}

// A Queue bounds how much work runs at once. As with a [Quota], a party may hold
// no more places than it leaves free. The rest of its work waits, and parties
// that wait take turns. It is safe for concurrent use.
type Queue struct {
	limit int
	what  string

	mu      sync.Mutex
	used    int
	held    map[party]int
	waiting []*line // in the order of their turns
}

// A line is one party's waiting work, oldest first. Each channel is closed when
// it is given a place.
type line struct {
	party party
	work  []chan struct{}
}

// NewQueue returns a Queue with limit places. What names them in refusals.
func NewQueue(limit int, what string) *Queue {
	return &Queue{limit: limit, what: what, held: map[party]int{}}
}

// Enter waits for a place for the party of ctx, which must then [Queue.Leave].
// Its error does not wrap that of ctx: the work never began.
func (q *Queue) Enter(ctx context.Context) error {
	p := partyOf(ctx)
	given, err := q.join(p)
	if given == nil {
		return err
	}
	select {
	case <-given:
		return nil
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.withdraw(p, given) {
		return nil // it was given a place just in time
	}
	return fmt.Errorf("waited in vain for one of %d %s, of which this caller has %d; try again when fewer calls are running", q.limit, q.what, q.held[p])
}

// Leave gives up a place.
func (q *Queue) Leave(ctx context.Context) {
	p := partyOf(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used--
	if q.held[p]--; q.held[p] == 0 {
		delete(q.held, p)
	}
	for q.used < q.limit {
		i := slices.IndexFunc(q.waiting, func(l *line) bool { return q.admits(l.party) })
		if i < 0 {
			return
		}
		l := q.waiting[i]
		q.seat(l.party)
		close(l.work[0])
		q.waiting = slices.Delete(q.waiting, i, i+1)
		if l.work = l.work[1:]; len(l.work) > 0 {
			q.waiting = append(q.waiting, l)
		}
	}
}

// join takes a place, or returns a channel on which to wait for one.
func (q *Queue) join(p party) (chan struct{}, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.admits(p) { // so none of its work is waiting
		q.seat(p)
		return nil, nil
	}
	i := q.lineOf(p)
	if i < 0 {
		i, q.waiting = len(q.waiting), append(q.waiting, &line{party: p})
	}
	l, given := q.waiting[i], make(chan struct{})
	if len(l.work) >= maxWaiting {
		return nil, fmt.Errorf("this caller has %d calls waiting for %s, which is the limit; try again when fewer are running", maxWaiting, q.what)
	}
	l.work = append(l.work, given)
	return given, nil
}

// withdraw reports whether the work was still waiting.
func (q *Queue) withdraw(p party, given chan struct{}) bool {
	i := q.lineOf(p)
	if i < 0 {
		return false
	}
	l := q.waiting[i]
	at := slices.Index(l.work, given)
	if at < 0 {
		return false
	}
	if l.work = slices.Delete(l.work, at, at+1); len(l.work) == 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return true
}

func (q *Queue) lineOf(p party) int {
	return slices.IndexFunc(q.waiting, func(l *line) bool { return l.party == p })
}

func (q *Queue) admits(p party) bool {
	free := q.limit - q.used - 1
	return free >= 0 && !pastShare(q.held[p], 1, free)
}

func (q *Queue) seat(p party) {
	q.used++
	q.held[p]++
}
