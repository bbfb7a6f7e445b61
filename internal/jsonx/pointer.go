package jsonx

import "encoding/json/jsontext"

// Step returns what leads from an object to the named member in a JSON Pointer.
func Step(name string) string { return string(jsontext.Pointer("").AppendToken(name)) }

// StepName returns the name that one step of a JSON Pointer, without its slash, stands for.
func StepName(step string) string { return jsontext.Pointer("/" + step).LastToken() }
