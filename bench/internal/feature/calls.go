package feature

import (
	"reflect"
	"strings"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// largeText is the bytes of text in a large call.
const largeText = 256 << 10

type object = load.Object

func customer(serial string) app.Person { return app.Person{Name: "Customer " + serial} }

var person = customer(load.Serial)

func text(s string) object { return object{"type": "text", "text": s} }

func callTool(tool app.Entry, arguments any, result string) load.Call {
	return load.Call{
		Method: "tools/call", Name: tool.Name,
		Params: object{"name": tool.Name, "arguments": arguments},
		Want:   object{"content": []object{text(result)}},
	}
}

func greetCall(*app.Size) load.Call { return callTool(app.GreetTool, person, app.Greet(person)) }

func orderCall(*app.Size) load.Call {
	const reference = "SO-" + load.Serial
	priced := app.Price(app.NewOrder(reference))
	call := callTool(app.PriceTool, app.NewOrder(reference), string(load.Encode(priced)))
	call.Want["structuredContent"] = priced
	return call
}

func titleCall(*app.Size) load.Call {
	document := app.Document{Title: "Report " + load.Serial, Text: app.Prose(largeText)}
	return callTool(app.TitleTool, document, app.AddTitle(document))
}

func progressCall(size *app.Size) load.Call {
	call := callTool(app.ImportTool, person, app.Imported(person))
	call.Progress = size.Steps
	return call
}

func questionCall(size *app.Size) load.Call {
	call := callTool(app.InviteTool, person, app.Invite(person, app.Answer))
	call.Question = &load.Question{
		Key:    app.VenueKey,
		Params: object{"message": app.VenueQuestion, "requestedSchema": size.FormSchema},
		Answer: object{"action": "accept", "content": size.Answers},
	}
	return call
}

func taskCall(size *app.Size) load.Call {
	call := callTool(app.ReportTool, person, size.Report(person))
	call.Task = true
	return call
}

func listCall(size *app.Size) load.Call {
	types := map[reflect.Kind]string{reflect.String: "string", reflect.Int: "integer", reflect.Bool: "boolean"}
	properties := object{}
	for field := range reflect.TypeFor[app.Search]().Fields() {
		properties[strings.ToLower(field.Name)] = object{"type": types[field.Type.Kind()], "description": field.Tag.Get("doc")}
	}
	schema := object{"type": "object", "properties": properties, "required": []string{"text"}}
	var tools []object
	for _, e := range size.SearchTools() {
		tools = append(tools, object{"name": e.Name, "description": e.Description, "inputSchema": schema})
	}
	return load.Call{Method: "tools/list", Want: object{"tools": tools}}
}

func readCall(uri string, contents object) load.Call {
	contents["uri"] = uri
	return load.Call{Method: "resources/read", Name: uri, Params: object{"uri": uri}, Want: object{"contents": []object{contents}}}
}

func handbookCall(size *app.Size) load.Call {
	return readCall(app.HandbookURI, object{"mimeType": "text/plain", "text": size.Handbook})
}

func scanCall(size *app.Size) load.Call {
	return readCall(app.ScanURI, object{"mimeType": "image/png", "blob": size.Scan})
}

// middleTable is the average case for a linear search.
func middleTable() app.Table {
	tables := app.Tables()
	return tables[len(tables)/2]
}

func templateCall(*app.Size) load.Call {
	table := middleTable()
	return readCall(table.Prefix+load.Serial, object{"mimeType": "text/plain", "text": table.Record(load.Serial)})
}

func promptCall(size *app.Size) load.Call {
	return load.Call{
		Method: "prompts/get", Name: app.ReviewPrompt.Name,
		Params: object{"name": app.ReviewPrompt.Name, "arguments": person},
		Want:   object{"messages": []object{{"role": "user", "content": text(size.Review(person))}}},
	}
}

func completionCall(size *app.Size) load.Call {
	return load.Call{
		Method: "completion/complete",
		Params: object{
			"ref":      object{"type": "ref/prompt", "name": app.ReviewPrompt.Name},
			"argument": object{"name": "name", "value": person.Name},
		},
		Want: object{"completion": object{"values": size.Suggest(person.Name)}},
	}
}
