module github.com/kedge-mcp/kedge/interop

go 1.26.8

require github.com/kedge-mcp/kedge v0.0.0

require github.com/modelcontextprotocol/go-sdk v1.8.0 // indirect

replace github.com/kedge-mcp/kedge => ../

ignore ./node/node_modules
