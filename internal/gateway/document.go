package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// readDocument reads a resource by calling the tool that it stands for.
func (s *source) readDocument(ctx context.Context, req *mcp.Request, tool string) (mcp.Object, error) {
	if err := s.require(req, tool); err != nil {
		return nil, err
	}
	uri, call := req.Target(), *req
	call.Method, call.Params, call.Header = mcp.MethodCallTool, req.Params.Without("uri", "arguments"), nil
	call.Client.Capabilities.Extensions = call.Client.Capabilities.Extensions.Without(mcp.ExtensionTasks) // a read cannot be one
	prepared, err := s.prepare(ctx, s.view(req), &call, uri, demand{})
	if errors.Is(err, errUnlisted) {
		return nil, mcp.ResourceNotFound(uri)
	} else if err != nil {
		return nil, err
	}
	raw, err := s.call(ctx, prepared, tool)
	if err != nil || mcp.NeedsInput(raw) {
		return raw, err
	}
	var result mcp.ToolResult
	if err := raw.Decode(&result); err != nil || result.IsError {
		return nil, mcp.Errorf(mcp.CodeInternal, "%s cannot be read: %s", uri, result.Text())
	}
	return mcp.NewObject(mcp.ResourceResult{Contents: asContents(uri, &result)})
}

func asContents(uri string, result *mcp.ToolResult) (contents []mcp.ResourceContents) {
	for _, c := range result.Content {
		switch {
		case c.Type == mcp.ContentText:
			contents = append(contents, mcp.ResourceContents{URI: uri, MIMEType: "text/plain", Text: c.Text})
		case c.Type == mcp.ContentLink:
			contents = append(contents, mcp.ResourceContents{URI: uri, MIMEType: "text/uri-list", Text: c.URI})
		case c.Resource != nil:
			contents = append(contents, mcp.ResourceContents{URI: uri, MIMEType: c.Resource.MIMEType, Text: c.Resource.Text, Blob: c.Resource.Blob})
		case c.Data != nil:
			contents = append(contents, mcp.ResourceContents{URI: uri, MIMEType: c.MIMEType, Blob: c.Data})
		}
	}
	if contents == nil && result.Structured != nil {
		contents = append(contents, mcp.ResourceContents{URI: uri, MIMEType: "application/json", Text: string(result.Structured)})
	}
	return contents
}

// documentsFor returns the tools that belong in list l as resources.
func (t *table) documentsFor(ctx context.Context, req *mcp.Request, l *catalog.List) (entries []json.RawMessage) {
	if l != catalog.Resources || len(t.documents) == 0 {
		return nil
	}
	entries = []json.RawMessage{}
	shelves, _ := t.shelves(ctx, req, catalog.Tools, false) // the source's own resources are listed regardless
	for _, sh := range shelves {
		entries = append(entries, sh.documents...)
	}
	return entries
}

// asResource returns the entry that stands in the list of resources for a tool,
// which has been presented under its URI.
func asResource(name string, tool mcp.Object) (json.RawMessage, error) {
	if missing := required(tool.Object("inputSchema")); len(missing) > 0 {
		return nil, fmt.Errorf("a resource takes no arguments, so give %q under fixed", missing)
	}
	return jsonx.Marshal(mcp.Resource{
		URI:         tool.Text("name"),
		Name:        name,
		Title:       tool.Text("title"),
		Description: tool.Text("description"),
		Meta:        catalog.DocumentMeta(tool),
	})
}
