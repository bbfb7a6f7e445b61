package kedge

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

type prompt struct {
	listing
	fields []schema.Field
	get    func(c *call, args []byte) (mcp.Object, error)
}

// PromptOutput is what a prompt's function may return: the text of one message
// from the user, several messages, the whole result, or a raw one. A message with
// no role is the user's.
type PromptOutput interface {
	string | []mcp.PromptMessage | *mcp.PromptResult | mcp.Object
}

// AddPrompt offers fn to the user. The prompt's arguments are the fields of In;
// they arrive as text, and are converted and validated like a tool's. With a
// map[string]string for In, they are those that p lists.
func AddPrompt[In any, Out PromptOutput](s *Server, p mcp.Prompt, fn func(context.Context, In) (Out, error)) {
	entry := Entry{KindPrompt, p.Name, p.Scopes}
	in := newInput[In](entry.label(), nil)
	switch fields := in.Fields(); {
	case len(fields) > 0 && len(p.Arguments) > 0:
		check(entry.label(), errors.New("its arguments come from the function's struct; leave Arguments empty"))
	case len(p.Arguments) > 0:
		in = newInput[In](entry.label(), argumentSchema(p.Arguments))
	default:
		for _, f := range fields {
			p.Arguments = append(p.Arguments, mcp.PromptArgument{Name: f.Name, Title: f.Title, Description: f.Description, Required: f.Required})
		}
	}
	added := &prompt{newListing(entry, p), in.Fields(), func(c *call, args []byte) (mcp.Object, error) {
		arg, err := in.decode(args, true)
		if err != nil {
			return nil, mcp.Errorf(mcp.CodeInvalidParams, "the arguments do not fit the prompt %s: %v", p.Name, err)
		}
		out, err := fn(c, arg)
		if result, asking := c.questions(err); asking {
			return result, nil
		}
		if err != nil {
			return nil, c.failure(err)
		}
		return promptResult(p.Description, out)
	}}
	s.edit(mcp.NotifyPromptsChanged, func() bool {
		s.capabilities.Prompts = &mcp.ListCapability{ListChanged: true}
		s.offerCompletion(added.fields)
		return s.prompts.set(p.Name, added)
	})
}

// RemovePrompt withdraws the named prompt, if there is one.
func (s *Server) RemovePrompt(name string) {
	s.edit(mcp.NotifyPromptsChanged, func() bool {
		s.dropCompleters(mcp.PromptRef(name))
		return s.prompts.set(name, nil)
	})
}

func (s *Server) getPrompt(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	p, err := s.use(&s.prompts, req, KindPrompt, req.Target())
	if err != nil {
		return nil, err
	}
	return p.get(newCall(ctx, req), req.Params.Get("arguments"))
}

func promptResult[Out PromptOutput](description string, out Out) (mcp.Object, error) {
	result := mcp.PromptResult{Description: description}
	switch out := any(out).(type) {
	case mcp.Object:
		return out, nil
	case *mcp.PromptResult:
		result = *cmp.Or(out, &result)
	case []mcp.PromptMessage:
		result.Messages = out
	case string:
		result.Messages = []mcp.PromptMessage{{Content: mcp.Text(out)}}
	}
	result.Messages = slices.Clone(result.Messages)
	for i, m := range result.Messages {
		result.Messages[i].Role = cmp.Or(m.Role, mcp.RoleUser)
	}
	return mcp.NewObject(result)
}

// argumentSchema describes arguments that are all text.
func argumentSchema(arguments []mcp.PromptArgument) []byte {
	s := struct {
		Type       string     `json:"type"`
		Properties mcp.Object `json:"properties"`
		Required   []string   `json:"required"`
	}{Type: "object"}
	for _, a := range arguments {
		s.Properties = s.Properties.With(a.Name, []byte(`{"type":"string"}`))
		if a.Required {
			s.Required = append(s.Required, a.Name)
		}
	}
	return must(mcp.NewObject(s)).JSON()
}
