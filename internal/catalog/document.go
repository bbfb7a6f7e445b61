package catalog

import "github.com/kedge-mcp/kedge/mcp"

// metaTool names, in a resource's _meta, the tool that is called to read it.
const metaTool = "kedge/tool"

// Documents are the tools that a gateway serves as resources, each named by its
// URI. No method lists them: they are found in the list of resources.
var Documents = &List{Noun: Tools.Noun, Member: "resourceTools", Key: Tools.Key}

// DocumentMeta returns the _meta of the resource that stands for tool.
func DocumentMeta(tool mcp.Object) mcp.Object {
	return mcp.Object{{Name: metaTool, Value: essence(tool).JSON()}}
}

// documentsIn returns the tools that resources stand for, and never nil.
func documentsIn(resources []mcp.Object) []mcp.Object {
	tools := []mcp.Object{}
	for _, resource := range resources {
		if tool := resource.Object("_meta").Object(metaTool); tool != nil {
			tools = append(tools, tool)
		}
	}
	return tools
}
