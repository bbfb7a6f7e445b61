package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/uritemplate"
	"github.com/kedge-mcp/kedge/mcp"
)

// A shelf is a snapshot as one configuration presents it. It never changes.
type shelf struct {
	*snapshot
	source *source
	// served are the entries that clients see, and json is their array.
	served []json.RawMessage
	json   json.RawMessage
	sum    digest
	// keys are the served names, or the source's own URIs and templates.
	keys      map[string]bool
	templates []*uritemplate.Template

	// tools and held, which says why an entry is not served, go by served name, or URI.
	tools map[string]*tool
	held  map[string]error
	// documents are the tools that are served as resources.
	documents []json.RawMessage
}

// shelf is [view.get], curated. Without a list it returns an empty shelf.
func (s *source) shelf(ctx context.Context, v *view, req *mcp.Request, l *catalog.List, d demand) (*shelf, error) {
	got, err := v.get(ctx, s, req, l, d)
	if got == nil {
		return &shelf{}, err
	}
	sh := got.shelf.Load()
	if sh == nil || sh.source != s {
		sh = s.arrange(l, got)
		got.shelf.Store(sh)
	}
	return sh, err
}

func (s *source) arrange(l *catalog.List, got *snapshot) *shelf {
	sh := &shelf{snapshot: got, source: s, keys: map[string]bool{}, tools: map[string]*tool{}, held: map[string]error{}}
	for _, entry := range got.entries {
		var err error
		switch key := entry.Text(l.Key); {
		case key == "":
			err = fmt.Errorf("it has no %s", l.Key)
		case l == catalog.Tools:
			err = sh.addTool(key, entry)
		case l == catalog.Prompts:
			err = sh.addPrompt(key, entry)
		default:
			err = sh.addResource(l, key, entry)
		}
		if err != nil {
			s.log.Warn("a "+l.Noun+" is not served", "name", fmt.Sprintf("%.128s", entry.Text(l.Key)), "reason", err)
		}
	}
	if l == catalog.Tools && len(s.Tools) > 0 {
		offered := l.Index(got.entries)
		for name := range s.Tools {
			if offered[name] == nil {
				s.log.Warn("the configuration has a rule for a tool that the source does not offer", "name", name)
			}
		}
	}
	sh.json = jsonx.Array(sh.served)
	sh.sum = sha256.Sum256(append(jsonx.Array(sh.documents), sh.json...))
	return sh
}

// claim returns an error unless the source's own name may be served as name.
func (sh *shelf) claim(l *catalog.List, own, name string) error {
	if o := sh.source.table.owner(l, name); o.source == nil {
		return fmt.Errorf("the name %s is the URI of a resource", name)
	} else if o != (origin{sh.source, own}) {
		return fmt.Errorf("the name %s stands for %s of source %s; change a prefix, or rename one of them", name, o.name, o.source.Name)
	}
	if sh.keys[name] {
		return errors.New("the source lists it twice")
	}
	return nil
}

// serve lists an entry, and keeps it under key, unless the lock holds it back.
func (sh *shelf) serve(l *catalog.List, key string, shown mcp.Object) error {
	if err := sh.source.lock.check(l, shown); err != nil {
		return sh.hold(key, err)
	}
	sh.keys[key], sh.served = true, append(sh.served, shown.JSON())
	return nil
}

func (sh *shelf) hold(key string, why error) error {
	sh.held[key] = why
	return why
}

// whyHeld returns the error for a caller who asks for an entry that is held back, or nil.
func (sh *shelf) whyHeld(l *catalog.List, key string) error {
	if sh.held[key] == nil {
		return nil
	}
	return mcp.Errorf(mcp.CodeInvalidParams, "the gateway holds back the %s %s: %v", l.Noun, key, sh.held[key])
}

func (sh *shelf) addPrompt(own string, entry mcp.Object) error {
	name := sh.source.Prefix + own
	if !sh.source.admitsName(own) {
		return nil
	}
	if err := sh.claim(catalog.Prompts, own, name); err != nil {
		return err
	}
	return sh.serve(catalog.Prompts, name, entry.With("name", jsonx.Quote(name)))
}

func (sh *shelf) addResource(l *catalog.List, own string, entry mcp.Object) error {
	uri := sh.source.outward(own)
	if _, taken := sh.source.table.documents[uri]; taken || !sh.source.admitsURI(own) {
		return nil
	}
	if err := sh.serve(l, own, entry.With(l.Key, jsonx.Quote(uri))); err != nil || l != catalog.Templates {
		return err
	}
	if template, err := uritemplate.Parse(own); err == nil { // any other is still reached by its scheme
		sh.templates = append(sh.templates, template)
	}
	return nil
}

func (sh *shelf) addTool(own string, entry mcp.Object) error {
	name, rule := sh.source.toolName(own), sh.source.Tools[own]
	switch {
	case !sh.source.admitsName(own):
		return nil
	case rule.Resource != "":
		return sh.addDocument(own, entry, rule)
	}
	if err := sh.claim(catalog.Tools, own, name); err != nil {
		return err
	}
	shown, err := present(name, entry, rule)
	if err != nil {
		return sh.hold(name, err)
	}
	if err := sh.serve(catalog.Tools, name, shown); err != nil {
		return err
	}
	sh.tools[name] = newTool(own, entry, shown, rule.Fixed)
	return nil
}

// addDocument serves a tool as the resource that its rule names.
func (sh *shelf) addDocument(own string, entry mcp.Object, rule ToolRule) error {
	shown, err := present(rule.Resource, entry, rule)
	if err != nil {
		return sh.hold(rule.Resource, err)
	}
	document, err := asResource(cmp.Or(rule.Name, own), shown)
	if err = cmp.Or(err, sh.source.lock.check(catalog.Documents, shown)); err != nil {
		return sh.hold(rule.Resource, err)
	}
	sh.documents = append(sh.documents, document)
	sh.tools[rule.Resource] = newTool(own, entry, shown, rule.Fixed)
	return nil
}
