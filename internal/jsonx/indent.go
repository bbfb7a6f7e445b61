package jsonx

import (
	"encoding/json/jsontext"
	"errors"
)

// Indent returns value laid out for people. Members keep their order and
// numbers every digit. What is not JSON is returned as it is.
func Indent(value []byte) []byte {
	indented, err := jsontext.AppendFormat(nil, value, jsontext.WithIndent("  "), loneSurrogates(value))
	if err != nil {
		return value
	}
	return indented
}

// Locate splits an error of syntax into the offset at which it was found and
// its cause. It returns any other error whole, with the offset -1.
func Locate(err error) (offset int, cause error) {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return int(syntax.ByteOffset), syntax.Err
	}
	return -1, err
}
