package oauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// A callback waits on loopback for the browser to come back from one sign-in.
type callback struct {
	url     string
	state   string
	issuer  *authmeta.Server
	server  *http.Server
	outcome chan outcome
}

type outcome struct {
	code string
	err  error
}

func listen(redirectURL, state string, issuer *authmeta.Server) (*callback, error) {
	u, err := authmeta.ParseURL(redirectURL)
	if err != nil {
		return nil, err
	}
	host := u.Hostname()
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, cmp.Or(u.Port(), "0")))
	if err != nil {
		return nil, fmt.Errorf("listening for the browser at %s: %w", redirectURL, err)
	}
	u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	c := &callback{url: u.String(), state: state, issuer: issuer, outcome: make(chan outcome, 1)}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(listener) }() // it fails only when closed
	return c, nil
}

func (c *callback) wait(ctx context.Context) (string, error) {
	select {
	case o := <-c.outcome:
		return o.code, o.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (c *callback) close() { _ = c.server.Close() }

// ServeHTTP answers in plain text, so nothing that an issuer says becomes markup.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	// Any page can send the browser here, so a wrong state does not end the wait.
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) != 1 {
		show(w, http.StatusBadRequest, "This is not the sign-in that the program is waiting for.")
		return
	}
	code, err := c.read(query)
	if err != nil {
		show(w, http.StatusBadRequest, "Signing in failed: "+err.Error())
	} else {
		show(w, http.StatusOK, "You can close this page and return to the program.")
	}
	select {
	case c.outcome <- outcome{code, err}:
	default: // the page was reloaded
	}
}

// read checks who answered (RFC 9207) before it believes even an error.
func (c *callback) read(query url.Values) (string, error) {
	switch iss := query.Get("iss"); {
	case query.Has("iss") && !c.issuer.Issued(iss):
		return "", fmt.Errorf("the answer came from the issuer %.200q, expected %q", iss, c.issuer.Issuer)
	case !query.Has("iss") && c.issuer.SendsIssuer:
		return "", errors.New("the answer has no iss parameter, though the issuer's metadata promises one")
	case query.Has("error"):
		return "", refusal(query.Get("error"), query.Get("error_description"))
	case query.Get("code") == "":
		return "", errors.New("the answer has no code")
	}
	return query.Get("code"), nil
}

// show sends the whole page at once, since the server is about to be closed.
func show(w http.ResponseWriter, status int, text string) {
	h := w.Header()
	h.Set("Content-Type", "text/plain; charset=utf-8")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	h.Set("Connection", "close")
	h.Set("Content-Length", strconv.Itoa(len(text)+1))
	w.WriteHeader(status)
	fmt.Fprintln(w, text)
	_ = http.NewResponseController(w).Flush()
}
