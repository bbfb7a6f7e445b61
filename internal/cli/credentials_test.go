package cli

import (
	"net/http"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/client"
)

// These decisions concern other machines, so they are tested without a socket.

func TestTokenStaysOffPlainHTTP(t *testing.T) {
	t.Setenv(tokenVar, "sesame\n")
	for url, want := range map[string]string{
		"https://mcp.example/mcp": "Bearer sesame",
		"http://127.0.0.1:1/mcp":  "Bearer sesame",
		"http://mcp.example/mcp":  "",
	} {
		opts := &client.Options{Header: http.Header{}}
		err := (&target{url: url}).authorize(opts)
		if got := opts.Header.Get("Authorization"); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", url, got, err)
		}
	}
}

func TestCredentialsInTheClearAreNoticed(t *testing.T) {
	for _, c := range []struct {
		listen, public string
		want           bool
	}{
		{"127.0.0.1:8080", "", false},
		{"127.0.0.1:8080", "http://localhost:8080/mcp", false},
		{"127.0.0.1:8080", "http://mcp.example/mcp", true},
		{"0.0.0.0:8080", "", true},
		{"0.0.0.0:8080", "https://mcp.example/mcp", false},
	} {
		f := listenFlags{listenAt: c.listen, publicURL: c.public}
		if err := f.configure(new(kedge.HTTPOptions)); err != nil || f.inTheClear() != c.want {
			t.Errorf("%+v: got the opposite, or %v", c, err)
		}
	}
}

func TestAnyChoiceAllowsAnyAddress(t *testing.T) {
	listener := listenFlags{listenAt: "0.0.0.0:8080"}
	if err := listener.configure(new(kedge.HTTPOptions)); err != nil {
		t.Fatal(err)
	}
	for name, f := range map[string]authFlags{"nothing": {}, "--no-auth": {none: true}, "a key": {keys: make([]auth.Key, 1)}} {
		if err := f.allow(listener.exposure()); (err != nil) != (name == "nothing") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
