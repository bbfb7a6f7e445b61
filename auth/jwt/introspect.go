package jwt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// answerAge is how long the issuer's word on a token is taken, and so how
	// long a revoked one still works.
	answerAge = time.Minute
	// assumedLife ends the streams of a token that has no stated expiry.
	assumedLife = time.Hour
	// maxAsking bounds the questions open at the issuer, since anyone can cause one.
	maxAsking = 32
	// maxBad is how many tokens a minute from one address the issuer may find
	// bad. Past it, the issuer is asked only about those that were good before.
	maxBad = 120
)

var errNoIntrospection = errors.New("the issuer publishes no introspection_endpoint")

// An introspector asks an issuer about opaque tokens (RFC 7662).
type introspector struct {
	issuer     *issuer
	id, secret string
	asking     chan struct{}
	bad        *quota.Rate
}

func newIntrospector(s *issuer, id, secret string) *introspector {
	return &introspector{s, id, secret, make(chan struct{}, maxAsking), quota.NewRate(maxBad)}
}

// A bearer is where a token came from.
type bearer struct {
	address string
	// returning says that the token was good when it was last checked.
	returning bool
}

func (in *introspector) verify(ctx context.Context, text string, from bearer, ours audiences) (*verdict, error) {
	p, err := in.issuer.get(ctx)
	if err != nil {
		return nil, err
	}
	claims, err := in.ask(ctx, p.IntrospectionEndpoint, text, from)
	if err != nil {
		return nil, unavailable(fmt.Errorf("introspection: %w", err))
	}
	good, err := judge(claims, p, ours)
	if err != nil {
		in.bad.Take(quota.Network(from.address), 1)
	}
	return good, err
}

func judge(claims mcp.Object, p *published, ours audiences) (*verdict, error) {
	if string(claims.Get("active")) != "true" {
		return nil, errors.New("the issuer says that the token is not active")
	}
	if iss := claims.Text("iss"); iss != "" && iss != p.Issuer {
		return nil, wrongIssuer(iss, p.Issuer)
	}
	if _, err := declaredKind(claims); err != nil {
		return nil, err
	}
	caller, err := callerOf(p.Issuer, claims)
	if err != nil {
		return nil, err
	}
	if caller.Expires, err = checkUse(claims, ours); err != nil {
		return nil, err
	}
	now := time.Now()
	if caller.Expires.IsZero() {
		caller.Expires = now.Add(assumedLife)
	}
	return &verdict{caller: caller, until: now.Add(min(answerAge, caller.Expires.Sub(now)))}, nil
}

func (in *introspector) ask(ctx context.Context, endpoint, text string, from bearer) (mcp.Object, error) {
	if endpoint == "" {
		return nil, errNoIntrospection
	}
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout)
	defer cancel()
	select {
	case in.asking <- struct{}{}:
		defer func() { <-in.asking }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%d questions are open at the issuer, which is the limit", maxAsking)
	}
	if !from.returning && in.bad.Spent(quota.Network(from.address)) { // after the wait, so that a queue of them is stopped too
		return nil, fmt.Errorf("this address has sent %d bad tokens within a minute, which is the limit", maxBad)
	}
	form := url.Values{"token": {text}, "token_type_hint": {"access_token"}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	req.SetBasicAuth(url.QueryEscape(in.id), url.QueryEscape(in.secret)) // RFC 6749, 2.3.1
	resp, err := in.issuer.client.HTTP().Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return readAnswer(resp)
}

// readAnswer never quotes the body, which may repeat the token.
func readAnswer(resp *http.Response) (mcp.Object, error) {
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("the issuer answered HTTP %d; check this server's client id and secret", resp.StatusCode)
	default:
		return nil, fmt.Errorf("the issuer answered HTTP %d", resp.StatusCode)
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	claims, _ := mcp.ParseObject(body)
	if claims.Get("active") == nil {
		return nil, errors.New(`the answer is not a JSON object with "active"`)
	}
	return claims.Without("token"), nil
}
