package cluster

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/seal"
)

const (
	rootKey     = "root"
	rootVersion = 1
)

// The root is the first value in a store. Every key depends on its epoch, so
// tokens die with the state that they refer to.
type root struct {
	Version int    `json:"v"`
	Epoch   string `json:"epoch"`
	Secret  string `json:"secret"`

	ring *seal.Ring
}

func newRoot() *root {
	return &root{Version: rootVersion, Epoch: rand.Text(), Secret: rand.Text() + rand.Text()}
}

// Seal is [seal.Ring.Seal] with the group's key.
func (n *Node) Seal(data []byte, bindings ...string) (string, error) {
	if err := n.Ready(); err != nil {
		return "", err
	}
	return n.root.Load().ring.Seal(data, bindings...), nil
}

// Open is [seal.Ring.Open] with the group's key. It returns nil, and no error,
// for a token that is not genuine.
func (n *Node) Open(ctx context.Context, token string, bindings ...string) ([]byte, error) {
	if err := n.Ready(); err != nil {
		return nil, err
	}
	if data, ok := n.root.Load().ring.Open(token, bindings...); ok {
		return data, nil
	}
	return n.Reopen(ctx, token, bindings...) // another replica may have begun a new epoch
}

// Reopen is Open with the key that the store has now. It is for after finding
// nothing stored for a token: if the token still opens, then nothing was there,
// and if not, the store has been emptied.
func (n *Node) Reopen(ctx context.Context, token string, bindings ...string) ([]byte, error) {
	if n.shared {
		if err := n.use(ctx, n.loadRoot); err != nil {
			return nil, err
		}
	}
	data, _ := n.root.Load().ring.Open(token, bindings...)
	return data, nil
}

// loadRoot adopts the store's root, first writing one if the store is empty.
func (n *Node) loadRoot(ctx context.Context) error {
	for ctx.Err() == nil {
		known := n.root.Load() // first, so that a slow read cannot undo a later one
		data, err := n.store.Get(ctx, rootKey)
		if err != nil {
			return err
		}
		if data == nil {
			data, _ = jsonx.Marshal(newRoot()) // strings and a number
			if _, err := n.store.Swap(ctx, rootKey, nil, data, 0); err != nil {
				return err
			}
			continue
		}
		r := new(root)
		if jsonx.Unmarshal(data, r) != nil || r.Version != rootVersion || r.Epoch == "" || len(r.Secret) < seal.MinSecret {
			return fmt.Errorf("the store is not in format %d; a newer Kedge may have written it", rootVersion)
		}
		if n.adopt(known, r) {
			return nil
		}
	}
	return ctx.Err()
}

// adopt replaces old with r, and reports false if old had been replaced already.
func (n *Node) adopt(old, r *root) bool {
	if old != nil && old.Epoch == r.Epoch {
		return true
	}
	secrets := n.secrets
	if len(secrets) == 0 {
		secrets = []string{r.Secret}
	}
	r.ring = seal.NewRing(secrets, r.Epoch)
	if !n.root.CompareAndSwap(old, r) {
		return false
	}
	if old != nil {
		n.Log.Warn("the store has been emptied, so earlier sessions have ended")
		n.resync()
	}
	return true
}
