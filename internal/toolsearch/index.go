package toolsearch

import (
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/rank"
	"github.com/kedge-mcp/kedge/mcp"
)

// MetaExamples, in a tool's _meta, holds an array of requests that the tool is
// the answer to.
const MetaExamples = "kedge/examples"

// maxField is how many bytes of each field are searched.
const maxField = 16 << 10

// A name is short and its words rare, so they count for much even at this weight.
var fields = []rank.Field{
	{Name: "name", Weight: 0.7},
	{Name: "description", Weight: 1},
	{Name: "parameters", Weight: 0.1},
	{Name: "examples", Weight: 0.7},
}

// NewIndex returns the index by which find_tools ranks tools, which are entries
// of a tools/list result. A document's number is its position in tools.
func NewIndex(tools []mcp.Object) *rank.Index {
	docs := make([]rank.Document, len(tools))
	for i, tool := range tools {
		var examples []string
		_ = jsonx.Unmarshal(tool.Object("_meta").Get(MetaExamples), &examples) // a tool is found without them
		docs[i] = rank.Document{
			field(tool.Text("name")),
			field(tool.Text("title"), tool.Object("annotations").Text("title"), tool.Text("description")),
			field(parameters(tool.Object("inputSchema"))...),
			field(examples...),
		}
	}
	return rank.New(fields, docs)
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
		var values []string
		if enum := property.Get("enum"); enum != nil {
			_ = jsonx.Unmarshal(enum, &values) // only strings are words
		}
		words = append(append(words, p.Name), values...)
	}
	return words
}
