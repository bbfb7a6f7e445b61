package adapter

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// render makes a result valid for a handshake-era client. It looks inside a
// member only where the revision might lack something in it.
func (e *Endpoint) render(req *mcp.Request, result mcp.Object) (mcp.Object, error) {
	result = result.Without("resultType", "ttlMs", "cacheScope")
	client := &req.Client
	old := !revision.Revision(client.Revision).HasResourceLinks()
	switch req.Method {
	case mcp.MethodListTools:
		return e.renderTools(result)
	case mcp.MethodCallTool:
		result = renderStructured(client, result)
		if old && mayBeNew(result.Get("content")) {
			return rewriteEach(result, "content", func(block mcp.Object) mcp.Object { return renderBlock(client, block) })
		}
	case mcp.MethodGetPrompt:
		if old && mayBeNew(result.Get("messages")) {
			return rewriteEach(result, "messages", func(m mcp.Object) mcp.Object {
				return m.With("content", renderBlock(client, m.Object("content")).JSON())
			})
		}
	}
	return result, nil
}

// mayBeNew rules out, without parsing it, content that every revision has.
func mayBeNew(content []byte) bool {
	return bytes.Contains(content, []byte(`"`+mcp.ContentAudio+`"`)) || bytes.Contains(content, []byte(`"`+mcp.ContentLink+`"`))
}

// A listKey names an encoded list by where it lies in memory. Results are never
// changed in place, so a Handler that keeps its list has it rendered once.
type listKey struct {
	start *byte
	size  int
}

// renderTools drops output schemas that do not describe an object, and spells
// out the rest.
func (e *Endpoint) renderTools(result mcp.Object) (mcp.Object, error) {
	tools := result.Get("tools")
	if len(tools) == 0 {
		return result, nil
	}
	key := listKey{&tools[0], len(tools)}
	if rendered, ok := e.lists.Get(key); ok {
		return result.With("tools", rendered), nil
	}
	result, err := rewriteEach(result, "tools", func(tool mcp.Object) mcp.Object {
		if tool.Object("outputSchema").Text("type") != "object" {
			tool = tool.Without("outputSchema")
		}
		return spellOutBooleans(spellOutBooleans(tool, "inputSchema"), "outputSchema")
	})
	if err == nil {
		e.lists.Put(key, result.Get("tools"))
	}
	return result, err
}

// spellOutBooleans gives each property in the named schema an object to describe
// it, as the handshake era requires. Some clients refuse a whole list for a true.
func spellOutBooleans(tool mcp.Object, member string) mcp.Object {
	schema := tool.Object(member)
	properties, changed := schema.Object("properties"), false
	for i, p := range properties {
		switch string(p.Value) {
		case "true":
			properties[i].Value, changed = []byte(`{}`), true
		case "false":
			properties[i].Value, changed = []byte(`{"not":{}}`), true
		}
	}
	if !changed {
		return tool
	}
	return tool.With(member, schema.With("properties", properties.JSON()).JSON())
}

// renderStructured makes sure that a structured result reaches a client that
// takes only objects, or none, as text.
func renderStructured(client *mcp.Client, result mcp.Object) mcp.Object {
	structured := result.Get("structuredContent")
	isObject := bytes.HasPrefix(structured, []byte("{"))
	if !isObject {
		result = result.Without("structuredContent")
	}
	if structured == nil || isObject && revision.Revision(client.Revision).HasStructuredContent() {
		return result
	}
	content := result.Get("content")
	hasBlocks := bytes.IndexByte(content, '{') >= 0
	if hasBlocks && (isObject || bytes.Contains(content, jsonx.AppendQuote(nil, structured))) {
		return result
	}
	blocks, _ := jsonx.Elements(content) // anything else holds none
	if hasCopy(blocks, structured) {
		return result
	}
	return result.With("content", jsonx.Array(append(blocks, textBlock(string(structured)).JSON())))
}

// hasCopy reports whether the text of a block is value, however it is spelt.
func hasCopy(blocks []json.RawMessage, value json.RawMessage) bool {
	value = jsonx.Canonical(value)
	return slices.ContainsFunc(blocks, func(raw json.RawMessage) bool {
		block, _ := mcp.ParseObject(raw)
		return bytes.Equal(jsonx.Canonical([]byte(block.Text("text"))), value) || bytes.Equal(jsonx.Canonical(block.Get("text")), value)
	})
}

func renderBlock(client *mcp.Client, block mcp.Object) mcp.Object {
	switch rev := revision.Revision(client.Revision); block.Text("type") {
	case mcp.ContentAudio:
		if !rev.HasAudio() {
			return textBlock(fmt.Sprintf("[%s audio, which this client cannot receive]", block.Text("mimeType")))
		}
	case mcp.ContentLink:
		// Copilot Studio asks for a revision without links, yet reaches resources by no other means.
		if !rev.HasResourceLinks() && !host.IsCopilotStudio(client) {
			return textBlock(fmt.Sprintf("Resource %q: %s", block.Text("name"), block.Text("uri")))
		}
	}
	return block
}

func textBlock(text string) mcp.Object {
	return mcp.Object{{Name: "type", Value: jsonx.Quote(mcp.ContentText)}, {Name: "text", Value: jsonx.Quote(text)}}
}

// renderQuestion returns q's parameters in the form that the client's revision has.
func renderQuestion(client *mcp.Client, q mcp.InputRequest) (mcp.Object, error) {
	rich := revision.Revision(client.Revision).HasRichQuestions()
	switch {
	case q.Method == mcp.MethodElicit && q.Params.Text("mode") == "url" && q.Params.Get("elicitationId") == nil:
		return q.Params.With("elicitationId", jsonx.Quote(rand.Text())), nil
	case q.Method == mcp.MethodElicit && !rich:
		for _, field := range q.Params.Object("requestedSchema").Object("properties") {
			if schema, _ := mcp.ParseObject(field.Value); schema.Text("type") == "array" {
				return nil, fmt.Errorf("revision %s has no multiple choice, as the field %q needs", client.Revision, field.Name)
			}
		}
		return q.Params.Without("mode"), nil
	case q.Method == mcp.MethodSample && !rich:
		return renderSampling(client, q.Params)
	}
	return q.Params, nil
}

// renderSampling gives each block a message of its own.
func renderSampling(client *mcp.Client, params mcp.Object) (mcp.Object, error) {
	var messages []struct {
		Role    json.RawMessage `json:"role"`
		Content json.RawMessage `json:"content"`
	}
	if err := jsonx.Unmarshal(params.Get("messages"), &messages); err != nil {
		return nil, err
	}
	var single []json.RawMessage
	for _, m := range messages {
		blocks, err := jsonx.Elements(m.Content)
		if err != nil {
			blocks = []json.RawMessage{m.Content}
		}
		for _, raw := range blocks {
			block, err := mcp.ParseObject(raw)
			if err != nil {
				return nil, err
			}
			single = append(single, mcp.Object{{Name: "role", Value: m.Role}, {Name: "content", Value: renderBlock(client, block).JSON()}}.JSON())
		}
	}
	return params.With("messages", jsonx.Array(single)), nil
}

// rewriteEach passes each object in the named array through rewrite.
func rewriteEach(o mcp.Object, name string, rewrite func(mcp.Object) mcp.Object) (mcp.Object, error) {
	elements, err := jsonx.Elements(o.Get(name))
	if err != nil {
		return nil, fmt.Errorf("the server's %s are not valid: %w", name, err)
	}
	for i, raw := range elements {
		if element, err := mcp.ParseObject(raw); err == nil {
			elements[i] = rewrite(element).JSON()
		}
	}
	return o.With(name, jsonx.Array(elements)), nil
}

// renderError gives err the form that the handshake era has for it.
func renderError(method string, err error) (mcp.Object, error) {
	coded, isCoded := errors.AsType[*mcp.Error](err)
	cannotAsk := isCoded && coded.Code == mcp.CodeMissingCapability || errors.Is(err, errUnanswered)
	switch {
	case cannotAsk && method == mcp.MethodCallTool: // so that the model learns why
		return mcp.NewObject(mcp.ToolResult{Content: []mcp.Content{mcp.Text(err.Error())}, IsError: true})
	case cannotAsk:
		return nil, mcp.Errorf(mcp.CodeInvalidRequest, "%v", err)
	case isCoded && method == mcp.MethodReadResource && coded.Code == mcp.CodeInvalidParams:
		if data, _ := mcp.ParseObject(coded.Data); data.Get("uri") != nil {
			return nil, legacyNotFound(coded)
		}
	}
	return nil, err
}

func legacyNotFound(err *mcp.Error) error {
	return &mcp.Error{Code: revision.CodeResourceNotFound, Message: err.Message, Data: err.Data}
}
