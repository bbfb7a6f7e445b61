// Package sse reads and writes server-sent events.
package sse

import (
	"bytes"
	"strconv"
	"time"
)

// MediaType is the content type of an event stream.
const MediaType = "text/event-stream"

// Comment is a line that readers skip. It keeps a quiet stream open.
const Comment = ":\n\n"

// An Event is one message on a stream. Zero fields are left out.
type Event struct {
	ID, Name string
	Data     []byte
	// Retry is how long to wait before reconnecting.
	Retry time.Duration
}

// Append appends e to dst. ID and Name hold no line break, and Data no carriage
// return. Nil Data sets the stream's position without delivering an event.
func (e Event) Append(dst []byte) []byte {
	if e.ID != "" {
		dst = append(append(append(dst, "id: "...), e.ID...), '\n')
	}
	if e.Name != "" {
		dst = append(append(append(dst, "event: "...), e.Name...), '\n')
	}
	if e.Retry > 0 {
		dst = append(strconv.AppendInt(append(dst, "retry: "...), e.Retry.Milliseconds(), 10), '\n')
	}
	if e.Data != nil {
		for line := range bytes.SplitSeq(e.Data, []byte("\n")) {
			dst = append(append(append(dst, "data: "...), line...), '\n')
		}
	}
	return append(dst, '\n')
}
