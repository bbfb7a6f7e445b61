package portable

import (
	"net/url"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// A survey is what must be known of the whole document to repair a part of it.
type survey struct {
	// named holds the schemas that have an $id or an anchor, by URL.
	named map[string]*source
	// targets holds what each $ref leads to, if that is in the document.
	targets map[*source]*source
	// required holds every name that must be present somewhere.
	required map[string]bool
	// anyRequired says that other names may be needed too, as by minProperties.
	anyRequired bool
}

func newSurvey(root *source) *survey {
	base := &url.URL{Scheme: "schema", Path: "/document"}
	v := &survey{named: map[string]*source{base.String(): root}, targets: map[*source]*source{}, required: map[string]bool{}}
	refs := map[*source]*url.URL{}
	v.visit(root, base, refs, 0)
	for ref, u := range refs {
		v.targets[ref] = v.locate(u)
	}
	return v
}

func (v *survey) visit(s *source, base *url.URL, refs map[*source]*url.URL, depth int) {
	if id := s.text("$id"); id != "" {
		if base, _ = base.Parse(id); base == nil || len(base.String()) > maxText {
			v.anyRequired = true // and the references within lead nowhere
			return
		}
		v.name(base, s)
	}
	for _, c := range s.children() {
		text, isText := jsonx.Unquote(c.raw)
		switch {
		case !isText:
			if v.anyRequired = v.anyRequired || c.name == "minProperties"; depth < 4*maxDepth {
				v.visit(c, base, refs, depth+1)
			}
		case c.name == "$ref":
			refs[c], _ = base.Parse(text)
		case c.name == "$anchor", c.name == "$dynamicAnchor":
			v.name(base.ResolveReference(&url.URL{Fragment: text}), s)
		case s.name == "required", s.parent != nil && (s.parent.name == "dependentRequired" || s.parent.name == "dependencies"):
			v.required[text] = true
		}
	}
}

func (v *survey) name(u *url.URL, s *source) {
	if key := u.String(); v.named[key] == nil {
		v.named[key] = s
	}
}

func (v *survey) locate(u *url.URL) *source {
	if u == nil {
		return nil
	}
	pointer, ok := strings.CutPrefix(u.Fragment, "/")
	if !ok {
		return v.named[u.String()]
	}
	u.Fragment = ""
	s := v.named[u.String()]
	for token := range strings.SplitSeq(pointer, "/") {
		if s != nil {
			s = s.child(jsonx.StepName(token))
		}
	}
	return s
}
