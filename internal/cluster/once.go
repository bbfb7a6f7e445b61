package cluster

import (
	"reflect"
	"sync"
)

// Once returns the one T that belongs to n, having build make it the first time.
func (n *Node) Once[T any](build func() T) T {
	get, ok := n.attached.Load(reflect.TypeFor[T]())
	if !ok {
		get, _ = n.attached.LoadOrStore(reflect.TypeFor[T](), sync.OnceValue(build))
	}
	return get.(func() T)()
}
