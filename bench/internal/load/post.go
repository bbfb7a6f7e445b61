package load

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
)

// Post returns n callers that send prepared requests to url through client. They
// cost what any MCP client on net/http must, and little more.
func Post(client *http.Client, url string, n int) *Pool {
	p := &Pool{handshakes: n}
	for range n {
		p.wires = append(p.wires, &poster{client: client, url: url})
	}
	return p
}

type poster struct {
	client       *http.Client
	url, session string
	body         bytes.Buffer
}

func (p *poster) exchange(r *request) ([]byte, error) {
	req, err := http.NewRequestWithContext(context.Background(), http.MethodPost, p.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header = r.header(p.session)
	resp, err := p.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	p.session = cmp.Or(p.session, resp.Header.Get("Mcp-Session-Id"))
	p.body.Reset()
	_, err = p.body.ReadFrom(resp.Body)
	return p.body.Bytes(), err
}

// header returns the headers of r on a session or, if that is "", without one.
func (r *request) header(session string) http.Header {
	h := http.Header{"Accept": {accept}, "Content-Type": {"application/json"}}
	switch {
	case session != "":
		h["Mcp-Protocol-Version"], h["Mcp-Session-Id"] = []string{SessionRevision}, []string{session}
	case r.method != "initialize":
		h["Mcp-Protocol-Version"], h["Mcp-Method"], h["Mcp-Name"] = []string{StatelessRevision}, []string{r.method}, []string{string(r.name)}
	}
	return h
}
