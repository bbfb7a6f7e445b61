package redis

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kedge-mcp/kedge/internal/pace"
)

const (
	// A subscription is pinged this often, and given up after a longer silence.
	pingEvery  = time.Second
	maxSilence = pingEvery + timeout
	// backlog is how many messages a subscriber may fall behind.
	backlog = 4096
)

// Publish uses a sharded channel in a cluster. An ordinary one is relayed
// between nodes, which can drop a message and tell nobody.
func (s *redisStore) Publish(ctx context.Context, message []byte) error {
	command := "publish"
	if s.cluster != nil {
		command = "spublish"
	}
	return s.do(ctx, command, s.channel, message).Err()
}

func (s *redisStore) Subscribe(ctx context.Context) (<-chan []byte, error) {
	sub, err := s.subscribe(ctx)
	if err != nil {
		return nil, s.failed(ctx, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	messages := make(chan []byte, backlog)
	go keepAlive(ctx, sub)
	go func() {
		defer close(messages)
		defer cancel()
		relay(sub, messages)
	}()
	return messages, nil
}

// subscribe returns once the server has confirmed.
func (s *redisStore) subscribe(ctx context.Context) (*redis.PubSub, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	sub := s.client.Subscribe(ctx)
	join := sub.Subscribe
	if s.cluster != nil {
		join = sub.SSubscribe
	}
	err := join(ctx, s.channel)
	if err == nil {
		_, err = sub.Receive(ctx)
	}
	if err != nil {
		_ = sub.Close()
		return nil, err
	}
	return sub, nil
}

// noRedial is a context that has ended. Go-redis ignores that on a connection
// that it has, but cannot replace a broken one, which would hide a gap.
var noRedial = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// keepAlive pings sub until ctx ends, and then closes it.
func keepAlive(ctx context.Context, sub *redis.PubSub) {
	defer sub.Close()
	for pace.Sleep(ctx, pingEvery) == nil {
		if sub.Ping(noRedial) != nil {
			return
		}
	}
}

// relay returns as soon as a message may have been lost.
func relay(sub *redis.PubSub, messages chan<- []byte) {
	for {
		reply, _ := sub.ReceiveTimeout(noRedial, maxSilence)
		switch reply := reply.(type) {
		case *redis.Pong:
		case *redis.Message:
			select {
			case messages <- []byte(reply.Payload):
			default:
				return
			}
		default: // a failure, or word that the channel has moved to another shard
			return
		}
	}
}
