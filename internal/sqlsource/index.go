package sqlsource

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/fold"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// blockBytes is how much of an index is written or read at once.
const blockBytes = 256 << 10

// An index is a large table's records and keys, in a temporary file. Searching
// plain bytes is fast enough to need no further structure, and matches exactly
// as a search of the table does. It only nominates rows: each is then read from
// the database. One goroutine may add to it while others scan it.
type index struct {
	file *os.File
	// version is the database's from just before the table was read.
	version string
	began   time.Time

	mu     sync.Mutex
	blocks []block
	rows   int
	size   int64
	// users counts its owner and the scans in progress.
	users int
}

// A block is some records followed by their keys.
type block struct {
	offset        int64
	records, keys int
}

func newIndex(version string) (*index, error) {
	file, err := os.CreateTemp("", "kedge-search-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can go, not even a crash leaves it behind
	return &index{file: file, version: version, began: time.Now(), users: 1}, nil
}

// use changes the number of users, and removes the file after the last.
func (x *index) use(n int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.users += n; x.users == 0 {
		_ = x.file.Close() // nothing will read it
		_ = os.Remove(x.file.Name())
	}
}

func (x *index) extent() (blocks []block, rows int, size int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.blocks, x.rows, x.size
}

// An indexWriter adds rows, which start with their key, to an index.
type indexWriter struct {
	index     *index
	keyLength int
	// room is how many more bytes may be written.
	room int64
	err  error

	folder        fold.Folder
	records, keys []byte
	rows          int
}

func (w *indexWriter) add(row []engine.Value) bool {
	w.records = appendRecord(w.records, &w.folder, row)
	for _, v := range row[:w.keyLength] {
		w.keys = append(binary.AppendUvarint(append(w.keys, byte(v.Kind)), uint64(len(v.Bytes))), v.Bytes...)
	}
	if w.rows++; len(w.records)+len(w.keys) >= blockBytes {
		w.flush()
	}
	return w.err == nil
}

func (w *indexWriter) flush() {
	x, data := w.index, append(w.records, w.keys...)
	if w.err != nil || w.rows == 0 {
		return
	}
	if w.room -= int64(len(data)); w.room < 0 {
		w.err = errIndexFull
		return
	}
	if _, err := x.file.Write(data); err != nil {
		w.err = fmt.Errorf("its temporary file could not be written (%w)", errors.Unwrap(err)) // without the path
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.blocks, x.rows = append(x.blocks, block{x.size, len(w.records), len(w.keys)}), x.rows+w.rows
	x.size += int64(len(data))
	w.records, w.keys, w.rows = data[:0], w.keys[:0], 0
}

// A candidate is a row that matched when it was indexed.
type candidate struct {
	score, ordinal int
	block          block
}

// scan returns the keys of the n best matches, and how many rows match.
func (x *index) scan(ctx context.Context, m *matcher, keyLength, n int) (keys [][]engine.Value, total int, err error) {
	var best []candidate
	var buffer []byte
	blocks, _, _ := x.extent()
	for _, b := range blocks {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		buffer = slices.Grow(buffer[:0], b.records)[:b.records]
		if _, err := x.file.ReadAt(buffer, b.offset); err != nil {
			return nil, 0, err
		}
		m.each(buffer, func(score, start int) {
			if total++; len(best) < n || score > best[n-1].score {
				found := candidate{score, bytes.Count(buffer[:start], []byte{endMark}), b}
				best = keepBest(best, found, n, func(c candidate) int { return c.score })
			}
		})
	}
	for _, c := range best {
		key, err := x.key(c, keyLength)
		if err != nil {
			return nil, 0, err
		}
		keys = append(keys, key)
	}
	return keys, total, nil
}

// each calls found with the score and the offset of each record that matches.
func (m *matcher) each(records []byte, found func(score, start int)) {
	for at := 0; at < len(records); {
		// No record before the last of the words' next occurrences can have them all.
		start := at
		for _, word := range m.words {
			i := bytes.Index(records[start:], word)
			if i < 0 {
				return
			}
			start += bytes.LastIndexByte(records[start:start+i], endMark) + 1
		}
		at = start + bytes.IndexByte(records[start:], endMark) + 1
		if score := m.score(records[start:at]); score > 0 {
			found(score, start)
		}
	}
}

func (x *index) key(c candidate, length int) ([]engine.Value, error) {
	data := make([]byte, c.block.keys)
	if _, err := x.file.ReadAt(data, c.block.offset+int64(c.block.records)); err != nil {
		return nil, err
	}
	key := make([]engine.Value, length)
	for i := range (c.ordinal + 1) * length {
		size, width := binary.Uvarint(data[1:])
		key[i%length] = engine.Value{Kind: engine.Kind(data[0]), Bytes: data[1+width:][:size]}
		data = data[1+width+int(size):]
	}
	return key, nil
}

// keepBest adds item to list, which holds the n highest scores in order. Among
// equals the earlier stays ahead.
func keepBest[T any](list []T, item T, n int, score func(T) int) []T {
	rank := slices.IndexFunc(list, func(other T) bool { return score(other) < score(item) })
	if rank < 0 {
		rank = len(list)
	}
	if rank >= n {
		return list
	}
	return slices.Insert(list[:min(len(list), n-1)], rank, item)
}
