package config

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// parseYAML returns the root of the one document in text.
func parseYAML(text []byte) (*yaml.Node, error) {
	stream, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var doc, extra yaml.Node
	switch err := stream.Load(&doc); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it has only comments; it needs `version: 1` and `sources`")
	case err != nil:
		return nil, cmp.Or(findStray(text), reword(err))
	}
	for {
		if err := stream.Load(&extra); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, reword(err)
		} else if !isNull(extra.Content[0]) {
			return nil, errorAt(extra.Line, "a second document starts here; remove the ---")
		}
	}
	// Decoding refuses repeated keys, and aliases that loop or multiply without bound.
	return doc.Content[0], reword(doc.Decode(new(any)))
}

// reword puts an error of the YAML library at its line, and in other words where
// the library's would quote a value.
func reword(err error) error {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	line, message := failure.Mark.Line, failure.Message
	switch {
	case strings.HasPrefix(message, "unknown anchor"):
		message = "no anchor has the name after this *; put text that starts with * in quotes"
	case strings.Contains(message, "as a map key"):
		message = "a key must be a single value; put text that starts with { or [ in quotes"
	case strings.HasPrefix(message, "cannot construct"):
		message = "a value does not fit the !! tag before it; remove the tag"
	case failure.Stage == yaml.ScannerStage || failure.Stage == yaml.ParserStage:
		if failure.Stage == yaml.ScannerStage { // a quote that is left open shows only at the end
			line = cmp.Or(failure.ContextMark.Line, line)
		}
		message += "; check the indentation and the quotes, and put text that has a colon, a bracket, a backslash or ${ in 'single quotes'"
	}
	if line == 0 {
		return errors.New(message)
	}
	return errorAt(line, "%s", message)
}

var strays = regexp.MustCompile("(?m)^( *\t|```|[^#\n]*:\u00a0)")

// findStray looks for what pasting brings in, and the parser has no words for.
func findStray(text []byte) error {
	at := strays.FindIndex(text)
	if at == nil {
		return nil
	}
	return errorAt(1+bytes.Count(text[:at[0]], []byte("\n")), "this line has a tab, a no-break space or a ``` fence; YAML is laid out with plain spaces only")
}
