package kedgetest

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// URL is an address to dial with an [HTTPClient].
const URL = "http://localhost/mcp"

// HTTPClient serves h until the test ends, and returns a client whose every
// connection leads to it, in memory. Give it to [client.Dial] to test a server
// with options or middleware of its own.
func HTTPClient(t testing.TB, h http.Handler) *http.Client {
	t.Helper()
	server := httptest.NewTestServer(t, h)
	t.Cleanup(server.CloseClientConnections) // or closing the server waits for open streams
	return server.Client()
}
