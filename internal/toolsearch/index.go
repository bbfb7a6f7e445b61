package toolsearch

import (
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/rank"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxField is how many bytes of each field are searched.
const maxField = 16 << 10

// A name is short and its words rare, so they count for much even at this weight.
var fields = []rank.Field{
	{Name: "name", Weight: 0.7},
	{Name: "description", Weight: 1},
	{Name: "parameters", Weight: 0.1},
	{Name: "examples", Weight: 0.7},
}

// An Index ranks tools as find_tools does. It knows them by their positions.
type Index struct {
	*rank.Index
	names  []string
	byName map[string]int
}

// NewIndex indexes the entries of a tools/list result.
func NewIndex(tools []mcp.Object) *Index {
	x, docs := &Index{byName: make(map[string]int, len(tools))}, make([]rank.Document, len(tools))
	for i, tool := range tools {
		name := tool.Text("name")
		x.names, x.byName[name] = append(x.names, name), i
		docs[i] = rank.Document{
			field(name),
			field(tool.Text("title"), tool.Object("annotations").Text("title"), tool.Text("description")),
			field(parameters(tool.Object("inputSchema"))...),
			field(texts(tool.Object("_meta").Get(catalog.MetaExamples))...),
		}
	}
	x.Index = rank.New(fields, docs)
	return x
}

// Name returns that of the tool at a position.
func (x *Index) Name(doc int) string { return x.names[doc] }

// Search is [rank.Index.Search], except that a query which is a tool's exact name
// has that tool first, whatever its score.
func (x *Index) Search(query string, limit int) []rank.Hit {
	hits := x.Index.Search(query, limit)
	doc, isName := x.byName[strings.TrimSpace(query)]
	if !isName {
		return hits
	}
	named := rank.Hit{Doc: doc}
	for _, m := range x.Explain(query, doc) {
		named.Score += m.Score
	}
	hits = slices.Insert(slices.DeleteFunc(hits, func(h rank.Hit) bool { return h.Doc == doc }), 0, named)
	return hits[:min(len(hits), limit)]
}

func field(texts ...string) string {
	text := strings.Join(texts, "\n")
	return text[:min(len(text), maxField)]
}

// parameters returns the names of a tool's parameters and the values that they
// list, which are the operations of a tool that has several.
func parameters(schema mcp.Object) (words []string) {
	for _, p := range schema.Object("properties") {
		property, _ := mcp.ParseObject(p.Value)
		words = append(append(words, p.Name), texts(property.Get("enum"))...)
	}
	return words
}

// texts returns the strings in what may be an array.
func texts(array []byte) (all []string) {
	if array == nil {
		return nil
	}
	elements, _ := jsonx.Elements(array)
	for _, e := range elements {
		if text, ok := jsonx.Unquote(e); ok {
			all = append(all, text)
		}
	}
	return all
}
