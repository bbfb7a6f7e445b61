package sqlsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const (
	// maxIndexBytes bounds the indexes of one database. One that is being
	// replaced does not count.
	maxIndexBytes = 1 << 30
	maxBuildTime  = 10 * time.Minute
	// buildWait is how long a search waits for first indexes, and for quick ones.
	buildWait = 5 * time.Second
	// An index that took no longer than quickBuild is made anew whenever it is
	// behind. Another rests restFactor times as long as it took, to spare the database.
	quickBuild = 250 * time.Millisecond
	restFactor = 10
)

var errIndexFull = errors.New("the limit on the size of indexes was reached")

// indexes keeps the index of each large table, and builds them one at a time.
// Only a search starts a build.
type indexes struct {
	life       context.Context
	db         engine.DB
	background *sync.WaitGroup
	turn       chan struct{}
	limit      int64

	mu     sync.Mutex
	tables map[string]*indexed
}

// indexed is the state of one table's index.
type indexed struct {
	// sql reads the table. A migration that changes it ends the index.
	sql       string
	keyLength int
	// current is nil until the first build begins, and grows during that one.
	current *index
	// built says that the build of current has ended, and failure why it was early.
	built   bool
	failure error
	// running is closed when the build in progress ends, and cancel ends it.
	running chan struct{}
	cancel  context.CancelFunc
	took    time.Duration
	ended   time.Time
}

func newIndexes(life context.Context, db engine.DB, background *sync.WaitGroup) *indexes {
	return &indexes{limit: maxIndexBytes, life: life, db: db, background: background, turn: make(chan struct{}, 1), tables: map[string]*indexed{}}
}

func (all *indexes) has(t *engine.Table) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.tables[t.Name] != nil
}

// keep drops the indexes that do not fit c.
func (all *indexes) keep(c *catalog) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for name, state := range all.tables {
		if t := c.byName[name]; t == nil || c.selectSearched(t) != state.sql || len(t.Key) != state.keyLength {
			state.cancel()
			all.replace(state, nil)
			delete(all.tables, name)
		}
	}
}

func (all *indexes) close() { all.keep(&catalog{}) }

// replace needs the lock.
func (all *indexes) replace(state *indexed, x *index) {
	if x != nil {
		x.use(+1)
	}
	if state.current != nil {
		state.current.use(-1)
	}
	state.current = x
}

// update starts a build if t's index is missing or behind version, and one is
// due. It returns a channel to wait on if the build is worth waiting for.
func (all *indexes) update(c *catalog, t *engine.Table, version string) <-chan struct{} {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.life.Err() != nil {
		return nil
	}
	state := all.tables[t.Name]
	if state == nil {
		state = &indexed{sql: c.selectSearched(t), keyLength: len(t.Key)}
		all.tables[t.Name] = state
	}
	sound := state.current != nil && state.current.version == version && (state.failure == nil || errors.Is(state.failure, errIndexFull))
	quick := state.took <= quickBuild
	if state.running == nil && !sound && (quick || time.Since(state.ended) > restFactor*state.took) {
		ctx, cancel := context.WithCancel(all.life)
		state.running, state.cancel = make(chan struct{}), cancel
		all.background.Go(func() {
			defer cancel()
			all.build(ctx, state)
		})
	}
	if !quick {
		return nil
	}
	return state.running
}

func (all *indexes) build(ctx context.Context, state *indexed) {
	all.turn <- struct{}{} // the holder stops promptly when life ends
	defer func() { <-all.turn }()
	began := time.Now()
	x, err := all.fill(ctx, state)

	all.mu.Lock()
	defer all.mu.Unlock()
	// A whole index that is behind is worth more than part of a new one.
	if ctx.Err() == nil && (err == nil || errors.Is(err, errIndexFull) || !state.built || state.failure != nil) {
		all.replace(state, x)
		state.built, state.failure = true, err
	}
	if x != nil {
		x.use(-1)
	}
	close(state.running)
	state.running, state.took, state.ended = nil, time.Since(began), time.Now()
}

// fill reads a table into a new index, which on failure holds the rows so far.
func (all *indexes) fill(ctx context.Context, state *indexed) (*index, error) {
	ctx, cancel := context.WithTimeout(ctx, maxBuildTime)
	defer cancel()
	version, err := all.db.Version(ctx)
	if err != nil {
		return nil, err
	}
	x, err := newIndex(version)
	if err != nil {
		return nil, errors.New("no temporary file could be made; set TMPDIR to a folder that the server may write to")
	}
	w := &indexWriter{index: x, keyLength: state.keyLength, room: all.begin(ctx, state, x)}
	err = all.db.Query(ctx, engine.Statement{SQL: state.sql, Generated: true}, engine.RowFunc(w.add))
	w.flush()
	return x, cmp.Or(w.err, err)
}

// begin lets searches use x at once if there is no other, and returns the room for it.
func (all *indexes) begin(ctx context.Context, state *indexed, x *index) int64 {
	all.mu.Lock()
	defer all.mu.Unlock()
	if state.current == nil && ctx.Err() == nil {
		all.replace(state, x)
		state.built, state.failure = false, nil
	}
	room := all.limit
	for _, other := range all.tables {
		if other != state && other.current != nil {
			_, _, size := other.current.extent()
			room -= size
		}
	}
	return room
}

// open returns t's index, which the caller must release, or nil if it has none
// yet. Gap says what it may lack of the database, which had version when asked.
func (all *indexes) open(t *engine.Table, version string, asked time.Time) (x *index, gap string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	state := cmp.Or(all.tables[t.Name], &indexed{})
	rows := 0
	if x = state.current; x != nil {
		x.use(+1)
		_, rows, _ = x.extent()
	}
	switch {
	case state.failure != nil:
		gap = fmt.Sprintf("is incomplete, with only %s: %s", phrase.Count(rows, "row"), phrase.Clip(state.failure.Error(), 200))
	case !state.built:
		gap = fmt.Sprintf("is incomplete, with %s so far; search again shortly", phrase.Count(rows, "row"))
	case x.version != version && x.began.Before(asked):
		gap = fmt.Sprintf("is behind the database, so rows changed in the last %s may be missing; run_query is current",
			(time.Since(x.began) + time.Second).Truncate(time.Second))
	}
	return x, gap
}
