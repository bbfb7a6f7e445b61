package jsonx

// TypeOf returns the name that JSON Schema has for the type of a valid value.
// Any number is a "number".
func TypeOf(value []byte) string {
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}
