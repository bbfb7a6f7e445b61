package main

import (
	"reflect"
	"strings"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// largeText is the bytes of text in a large call.
const largeText = 256 << 10

type object = load.Object

var person = app.Person{Name: "Customer " + load.Serial}

func text(s string) object { return object{"type": "text", "text": s} }

func callTool(tool app.Entry, arguments any, result string) load.Call {
	return load.Call{
		Method: "tools/call", Name: tool.Name,
		Params: object{"name": tool.Name, "arguments": arguments},
		Want:   object{"content": []object{text(result)}},
	}
}

func smallCall() load.Call { return callTool(app.GreetTool, person, app.Greet(person)) }

func orderCall() load.Call {
	const reference = "SO-" + load.Serial
	priced := app.Price(app.NewOrder(reference))
	call := callTool(app.PriceTool, app.NewOrder(reference), string(load.Encode(priced)))
	call.Want["structuredContent"] = priced
	return call
}

func largeCall() load.Call {
	document := app.Document{Title: "Report " + load.Serial, Text: app.Prose(largeText)}
	return callTool(app.TitleTool, document, app.AddTitle(document))
}

func progressCall() load.Call {
	call := callTool(app.ImportTool, person, app.Imported(person))
	call.Progress = app.ImportSteps
	return call
}

func questionCall() load.Call {
	venue := app.Venue{City: "Lisbon"}
	call := callTool(app.InviteTool, person, app.Invite(person, venue))
	question := object{"method": "elicitation/create", "params": object{"message": app.VenueQuestion}}
	call.Question = object{"resultType": "input_required", "inputRequests": object{app.VenueKey: question}}
	call.Answers = object{app.VenueKey: object{"action": "accept", "content": venue}}
	return call
}

func listCall() load.Call {
	types := map[reflect.Kind]string{reflect.String: "string", reflect.Int: "integer", reflect.Bool: "boolean"}
	properties := object{}
	for field := range reflect.TypeFor[app.Search]().Fields() {
		properties[strings.ToLower(field.Name)] = object{"type": types[field.Type.Kind()], "description": field.Tag.Get("doc")}
	}
	schema := object{"type": "object", "properties": properties, "required": []string{"text"}}
	var tools []object
	for _, e := range app.SearchTools() {
		tools = append(tools, object{"name": e.Name, "description": e.Description, "inputSchema": schema})
	}
	return load.Call{Method: "tools/list", Want: object{"tools": tools}}
}

func readCall(uri, contents string) load.Call {
	return load.Call{
		Method: "resources/read", Name: uri, Params: object{"uri": uri},
		Want: object{"contents": []object{{"uri": uri, "mimeType": "text/plain", "text": contents}}},
	}
}

// templateCall reads from the middle table, the average case for a linear search.
func templateCall() load.Call {
	tables := app.Tables()
	table := tables[len(tables)/2]
	return readCall(table.Prefix+load.Serial, table.Record(load.Serial))
}

func promptCall() load.Call {
	return load.Call{
		Method: "prompts/get", Name: app.ReviewPrompt.Name,
		Params: object{"name": app.ReviewPrompt.Name, "arguments": person},
		Want:   object{"messages": []object{{"role": "user", "content": text(app.Review(person))}}},
	}
}

func completionCall() load.Call {
	return load.Call{
		Method: "completion/complete",
		Params: object{
			"ref":      object{"type": "ref/prompt", "name": app.ReviewPrompt.Name},
			"argument": object{"name": "name", "value": person.Name},
		},
		Want: object{"completion": object{"values": app.Suggest(person.Name)}},
	}
}
