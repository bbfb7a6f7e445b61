package filesource

import (
	"cmp"
	"errors"
	"path"
	"strings"
)

const (
	maxTitle       = 200
	maxDescription = 300
)

// A document is a file that is served as a resource.
type document struct {
	path               string
	size               int64
	mediaType          string
	title, description string

	// passages are the text that is searched, without a gap.
	passages []passage
	// weight is how many bytes the index reads for them.
	weight int
	// unread, if set, is why there is no text.
	unread error
}

// newDocument always returns a document. The error is for the folder's owner: a
// file whose text should have been read was not. Failure is why there is no data.
func newDocument(name string, size int64, data []byte, failure error, room int) (*document, error) {
	format := formatOf(name)
	d := &document{path: name, size: size, mediaType: format.mediaType, unread: failure}
	if data != nil {
		d.size = int64(len(data)) // it may have changed since it was measured
	}
	var c content
	switch {
	case format.extract == nil:
		d.unread = errFormat
	case failure == nil:
		c, d.unread = format.extract(data)
	}
	if d.mediaType == "" && d.unread == nil {
		d.mediaType = plainType
	} else if d.mediaType == "" && errors.Is(d.unread, errNotText) {
		d.unread = errFormat
	}
	d.mediaType = cmp.Or(d.mediaType, "application/octet-stream")
	var heading string
	d.passages, heading = split(c)
	d.title = cmp.Or(oneLine(c.title, maxTitle), heading, oneLine(stem(path.Base(name)), maxTitle))
	d.description = oneLine(c.description, maxDescription)
	if d.weight = len(c.text) + (len(d.passages)-1)*len(d.label()); d.weight > room {
		d.passages, d.weight, d.unread = []passage{{part: 1}}, 0, errNoRoom
	}
	if errors.Is(d.unread, errFormat) {
		return d, nil
	}
	return d, d.unread
}

// label is searched with each of d's passages.
func (d *document) label() string { return d.title + " " + d.path + " " + d.description }

// parts returns the number of parts that d's text has.
func (d *document) parts() int { return d.passages[len(d.passages)-1].part }

// part returns the text of part n, counting from 1.
func (d *document) part(n int) string {
	var b strings.Builder
	for _, p := range d.passages {
		if p.part == n {
			b.WriteString(p.text)
		}
	}
	return b.String()
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
