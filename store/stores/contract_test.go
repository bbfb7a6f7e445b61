package stores_test

import (
	"net/url"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/store"
	"github.com/kedge-mcp/kedge/store/stores"
	"github.com/kedge-mcp/kedge/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, spec string) store.Store {
	t.Helper()
	s, err := stores.Open(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestContract(t *testing.T) {
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		memory := open(t, "memory")
		storetest.Run(t, func(*testing.T) store.Store { return memory })
	})
	const password = "p@ss/w:rd?#%"
	for name, start := range map[string]func(*testing.T) string{
		"file":          func(t *testing.T) string { return filepath.Join(t.TempDir(), "new folder", "100% #1.db") },
		"Redis":         func(t *testing.T) string { return testenv.Redis(t).URL + "/3" },
		"Redis TLS":     func(t *testing.T) string { return testenv.RedisTLS(t).URL },
		"Redis cluster": func(t *testing.T) string { return testenv.RedisCluster(t)[0].URL },
		"Redis password": func(t *testing.T) string {
			return "redis://" + url.UserPassword("", password).String() + "@" + testenv.Redis(t, "--requirepass", password).Addr
		},
		"Redis user with the least rights": func(t *testing.T) string {
			server := testenv.Redis(t)
			server.Do("acl", "setuser", "app", "on", ">"+password, "~{shop}:*", "&{shop}:*", "+@connection", "+@pubsub", "+eval", "+get", "+set", "+del", "+cluster|slots")
			server.Do("acl", "setuser", "default", "off")
			return "redis://" + url.UserPassword("app", password).String() + "@" + server.Addr + "?prefix=shop"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := start(t)
			storetest.Run(t, func(t *testing.T) store.Store { return open(t, spec) })
		})
	}
}
