// Package redis is a [store.Store] on Redis or Valkey, for replicas on any
// number of machines.
//
// Importing it silences the logger of go-redis, which is global, since every
// failure is returned as an error. A program that wants that log can set it again.
package redis

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/kedge-mcp/kedge/store"
)

const (
	// timeout bounds one operation, connecting included.
	timeout = 3 * time.Second
	// poolSize bounds the connections to one server, besides subscriptions.
	poolSize = 32
)

func init() { logging.Disable() }

type redisStore struct {
	client redis.UniversalClient
	// cluster is client again, or nil for a single server.
	cluster         *redis.ClusterClient
	addr            string
	prefix, channel string
}

// Open connects to the server at url, which has the form
//
//	redis[s]://[user:password@]host[:port][/database][?prefix=NAME&ca=FILE]
//
// Deployments that share a database each need a prefix; the default is "kedge".
// The ca is a PEM file of authorities to trust in place of the system's. A
// cluster is recognised from any of its nodes, and must run Redis 7 or later.
func Open(ctx context.Context, url string) (store.Store, error) {
	set, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	// The braces keep a deployment on one shard of a cluster, so that it cannot
	// lose its sessions' records and keep the key that vouches for them.
	s := &redisStore{addr: set.addr, prefix: "{" + set.prefix + "}:"}
	s.channel = s.prefix + "messages/" + strconv.Itoa(set.db) // channels span databases
	if err := s.connect(ctx, set); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("%w%s", err, cure(err, set))
	}
	return s, nil
}

func (s *redisStore) connect(ctx context.Context, set *settings) error {
	options := &redis.UniversalOptions{
		Addrs: []string{set.addr}, Username: set.user, Password: set.password, DB: set.db, TLSConfig: set.tls,
		Protocol: 2, DisableIdentity: true, PoolSize: poolSize, MaxRetries: -1, DialerRetries: 1,
		DialTimeout: timeout, ReadTimeout: timeout, ContextTimeoutEnabled: true,
		// These would move a subscription to another connection, losing messages.
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if set.tls != nil {
		options.Dialer = dialTLS(set.tls)
	}
	s.client = redis.NewClient(options.Simple())
	if err := s.do(ctx, "ping").Err(); err != nil {
		return err
	}
	if err := s.do(ctx, "cluster", "slots").Err(); err == nil {
		_ = s.client.Close()
		s.cluster = redis.NewClusterClient(options.Cluster())
		s.client = s.cluster
	} else if _, answered := errors.AsType[redis.Error](err); !answered {
		return err
	}
	// This changes nothing, and shows now whether we may use the keys.
	_, err := s.Swap(ctx, "probe", nil, nil, 0)
	return err
}

// A tlsConn shows its socket, which lets the pool see that the server has closed
// an idle connection. Otherwise each would fail one operation after a restart.
type tlsConn struct{ *tls.Conn }

func (c tlsConn) SyscallConn() (syscall.RawConn, error) {
	return c.NetConn().(*net.TCPConn).SyscallConn()
}

func dialTLS(config *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return tlsConn{conn.(*tls.Conn)}, nil
	}
}

// cure says what to do about a failure to connect.
func cure(err error, set *settings) string {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case untrusted:
		return "; to trust a private authority, add ?ca=FILE to the URL"
	case redis.IsPermissionError(err):
		return fmt.Sprintf("; the user needs ~{%[1]s}:* &{%[1]s}:* +@connection +@pubsub +eval +get +set +del +cluster|slots", set.prefix)
	case redis.IsAuthError(err):
		return "; check the user and password in the URL"
	case set.tls == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return "; if the server wants TLS, begin the URL with rediss://"
	case set.tls != nil && errors.Is(err, context.DeadlineExceeded):
		return "; if the server does not use TLS, begin the URL with redis://"
	}
	return ""
}

// once is a command that is not sent again when its reply is lost. A second
// Swap would find the first one's value, and report that nothing was swapped.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

func (s *redisStore) do(ctx context.Context, args ...any) *redis.Cmd {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := redis.NewCmd(ctx, args...)
	if err := s.client.Process(ctx, once{cmd}); err != nil && !errors.Is(err, redis.Nil) {
		cmd.SetErr(s.failed(ctx, err))
	}
	return cmd
}

func (s *redisStore) failed(ctx context.Context, err error) error {
	if s.cluster != nil {
		s.cluster.ReloadState(ctx) // in the background; another node may have taken over
	}
	return fmt.Errorf("redis at %s: %w", s.addr, err)
}

func (s *redisStore) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.do(ctx, "get", s.prefix+key).Text()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return []byte(value), nil
}

// swap takes the old value, the new one and milliseconds; empty stands for
// none. It is short enough to send whole, which leaves no script cache to miss.
const swap = `if (redis.call('get', KEYS[1]) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('del', KEYS[1])
elseif ARGV[3] == '0' then redis.call('set', KEYS[1], ARGV[2])
else redis.call('set', KEYS[1], ARGV[2], 'px', ARGV[3]) end
return 1`

func (s *redisStore) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	if ttl != 0 {
		ttl = max(ttl, time.Millisecond)
	}
	return s.do(ctx, "eval", swap, 1, s.prefix+key, old, value, ttl.Milliseconds()).Bool()
}

func (s *redisStore) Close() error { return s.client.Close() }
