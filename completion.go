package kedge

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxCompletions is the protocol's bound on the values in one reply.
const maxCompletions = 100

// A Completer suggests values for an argument, best first, given what has been
// typed of it and the arguments that are already filled in.
type Completer func(ctx context.Context, typed string, filled map[string]string) ([]string, error)

type completerKey struct {
	ref      mcp.Ref
	argument string
}

// AddCompletion has fn complete one argument of a prompt, or one variable of a
// template. A field with an enum tag is completed without it.
func AddCompletion(s *Server, ref mcp.Ref, argument string, fn Completer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.completers == nil {
		s.completers = map[completerKey]Completer{}
	}
	s.completers[completerKey{ref, argument}] = fn
	s.capabilities.Completions = &struct{}{}
}

func (s *Server) offerCompletion(fields []schema.Field) {
	if slices.ContainsFunc(fields, func(f schema.Field) bool { return len(f.Enum) > 0 }) {
		s.capabilities.Completions = &struct{}{}
	}
}

func (s *Server) dropCompleters(ref mcp.Ref) {
	maps.DeleteFunc(s.completers, func(key completerKey, _ Completer) bool { return key.ref == ref })
}

func (s *Server) complete(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	var params mcp.CompleteParams
	if err := req.Params.Decode(&params); err != nil {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s needs a ref and an argument with a name and a value: %.300v", req.Method, err)
	}
	fields, err := s.fieldsOf(req, params.Ref)
	if err != nil {
		return nil, err
	}
	s.mu.RLock()
	fn := s.completers[completerKey{params.Ref, params.Argument.Name}]
	s.mu.RUnlock()

	var values []string
	if fn == nil {
		values = completeEnum(fields, params.Argument)
	} else {
		c := newCall(ctx, req)
		if values, err = fn(c, params.Argument.Value, params.Context.Arguments); err != nil {
			return nil, c.failure(err)
		}
	}
	completion, err := jsonx.Marshal(mcp.Completion{
		Values: values[:min(len(values), maxCompletions)], Total: len(values), HasMore: len(values) > maxCompletions,
	})
	return mcp.Object{{Name: "completion", Value: completion}}, err
}

// fieldsOf returns the arguments of what ref names, if the sender of req may use it.
func (s *Server) fieldsOf(req *mcp.Request, ref mcp.Ref) ([]schema.Field, error) {
	switch ref.Type {
	case mcp.PromptRef("").Type:
		if p, ok := s.find(&s.prompts, req, ref.Name); ok {
			return p.fields, req.Require(p.Scopes...)
		}
		return nil, s.unknown(&s.prompts, req, KindPrompt, ref.Name)
	case mcp.TemplateRef("").Type:
		if t, ok := s.find(&s.templates, req, ref.URI); ok {
			return t.fields, req.Require(t.Scopes...)
		}
		if r, ok := s.find(&s.resources, req, ref.URI); ok {
			return nil, req.Require(r.Scopes...)
		}
		return nil, s.unknown(&s.templates, req, KindTemplate, ref.URI)
	}
	return nil, mcp.Errorf(mcp.CodeInvalidParams, `ref.type must be "ref/prompt" or "ref/resource"`)
}

func completeEnum(fields []schema.Field, arg mcp.PartialArgument) []string {
	var values []string
	if i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == arg.Name }); i >= 0 {
		for _, value := range fields[i].Enum {
			if strings.HasPrefix(strings.ToLower(value), strings.ToLower(arg.Value)) {
				values = append(values, value)
			}
		}
	}
	return values
}
