package sqlite

import (
	"bytes"
	"context"
	"crypto/rand"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/serdes"
	"github.com/ncruces/go-sqlite3/util/ioutil"
	"github.com/ncruces/go-sqlite3/vfs/readervfs"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// FromScript returns the database that script creates, held in memory.
func FromScript(ctx context.Context, script string, policy engine.Policy) (*DB, error) {
	builder, err := sqlite3.OpenContext(ctx, ":memory:")
	if err != nil {
		return nil, err
	}
	defer builder.Close()
	if err := builder.Exec(script); err != nil {
		return nil, err
	}
	data, err := serdes.Serialize(builder, "main")
	if err != nil {
		return nil, err
	}
	name := rand.Text()
	readervfs.Create(name, ioutil.NewSizeReaderAt(bytes.NewReader(data)))
	return newDB(image(name), policy), nil
}

// An image is the name of a database in memory, which never changes.
type image string

func (im image) connect(ctx context.Context) (*conn, error) {
	return openConn(ctx, "file:"+string(im)+"?vfs=reader&_pragma=temp_store(memory)", openFlags)
}

func (image) String() string           { return "the database" }
func (image) version() (string, error) { return "", nil }
func (image) current(*conn) bool       { return true }
func (image) verify(*conn) error       { return nil }
func (im image) release()              { readervfs.Delete(string(im)) }
