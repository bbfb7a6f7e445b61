package gateway

import (
	"context"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// prompt returns where the named prompt comes from, if the sender of req may use it.
func (t *table) prompt(ctx context.Context, req *mcp.Request, name string) (origin, error) {
	o := t.owner(catalog.Prompts, name)
	if o.source == nil {
		return o, t.unknown(ctx, req, catalog.Prompts, name)
	}
	if err := req.Require(o.source.Scopes...); err != nil || t.transparent() != nil {
		return o, err
	}
	// The source's own refusal could name what is denied, so it is asked only for what it lists.
	var held error
	for _, fresh := range []bool{false, true} {
		sh, err := o.source.shelf(ctx, o.source.view(req), req, catalog.Prompts, demand{fresh: fresh})
		if err != nil || sh.keys[name] {
			return o, err
		}
		held = sh.whyHeld(catalog.Prompts, name)
	}
	if held != nil {
		return o, held
	}
	return o, t.unknown(ctx, req, catalog.Prompts, name)
}

func (t *table) getPrompt(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	o, err := t.prompt(ctx, req, req.Target())
	if err != nil {
		return nil, err
	}
	result, err := o.source.Handler.Handle(ctx, with(req, "name", jsonx.Quote(o.name)))
	if err != nil || !o.source.relinks(result.Get("messages")) {
		return result, err
	}
	return edit(result, "messages", func(message mcp.Object) mcp.Object {
		return message.With("content", o.source.relink(message.Object("content")).JSON())
	}), nil
}
