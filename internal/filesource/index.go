package filesource

import (
	"slices"
	"sync"

	"github.com/kedge-mcp/kedge/internal/rank"
)

// A heading is in the text too, so it needs no great weight of its own.
var fields = []rank.Field{{Name: "heading", Weight: 0.5}, {Name: "document", Weight: 0.6}, {Name: "text", Weight: 1}}

// smallIndex passages are indexed too quickly for an update to be worth it.
const smallIndex = 500

// An index follows the passages of the newest snapshot that it was given.
type index struct {
	mu      sync.Mutex
	current *ranking
}

// A ranking never changes. An edit adds passages to a copy, in which those that
// it replaces are passed over. Once a quarter have come or gone, all are indexed anew.
type ranking struct {
	*snapshot
	index  *rank.Index
	places []place // by their position in index
	// These count the passages that have gone and come since all were indexed.
	dead, added int
}

// A place is a passage of a document.
type place struct {
	*document
	passage *passage
}

// update returns a ranking that is no older than now.
func (x *index) update(now *snapshot) *ranking {
	x.mu.Lock()
	defer x.mu.Unlock()
	old := x.current
	if old != nil && (old.number >= now.number || slices.Equal(old.documents, now.documents)) {
		return old
	}
	r := &ranking{snapshot: now}
	if old != nil && len(old.places) >= smallIndex {
		fresh := missing(now, old.snapshot)
		dead, added := old.dead+passages(missing(old.snapshot, now)), old.added+passages(fresh)
		if dead+added <= len(old.places)/4 {
			r.places, r.dead, r.added = slices.Clip(old.places), dead, added
			r.index = old.index.With(r.add(fresh))
		}
	}
	if r.index == nil {
		r.index = rank.New(fields, r.add(now.documents))
	}
	x.current = r
	return r
}

func passages(documents []*document) (n int) {
	for _, d := range documents {
		n += len(d.passages)
	}
	return n
}

// missing returns the documents of a that b lacks.
func missing(a, b *snapshot) []*document {
	return slices.DeleteFunc(slices.Clone(a.documents), func(d *document) bool { return b.document(d.path) == d })
}

func (r *ranking) add(documents []*document) (texts []rank.Document) {
	for _, d := range documents {
		label := d.label()
		for i := range d.passages {
			p := &d.passages[i]
			r.places, texts = append(r.places, place{d, p}), append(texts, rank.Document{p.heading, label, p.text})
		}
	}
	return texts
}

func (r *ranking) search(query string, limit int) (found []place) {
	for _, hit := range r.index.Search(query, limit+r.dead) {
		if p := r.places[hit.Doc]; r.document(p.path) == p.document && len(found) < limit {
			found = append(found, p)
		}
	}
	return found
}
