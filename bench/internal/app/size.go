package app

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
)

// A Size is the small or the large case of everything whose size can vary.
type Size struct {
	Large bool
	// Handbook and Scan are the contents of the two resources.
	Handbook string
	Scan     []byte
	// Steps is how many times [ImportTool] reports progress.
	Steps int
	// FormSchema describes what [InviteTool] asks for, and Answers fill it in.
	FormSchema json.RawMessage
	Answers    map[string]any

	tools      int
	background string
	suffixes   []string
}

// NewSize returns one of the two.
func NewSize(large bool) Size {
	s, resource, suggestions := Size{Steps: 10, tools: 100}, 4<<10, 5
	s.FormSchema, s.Answers = describe[Venue]()
	if large {
		s, resource, suggestions = Size{Large: true, Steps: 1000, tools: 1000, background: "\n" + Prose(64<<10)}, 1<<20, 100
		s.FormSchema, s.Answers = describe[Booking]()
	}
	s.Handbook, s.Scan = Prose(resource), make([]byte, resource)
	_, _ = rand.NewChaCha8([32]byte{}).Read(s.Scan) // it never fails
	for i := range suggestions {
		s.suffixes = append(s.suffixes, fmt.Sprintf(" Branch %02d", i))
	}
	return s
}

// Review is the text of [ReviewPrompt].
func (s *Size) Review(p Person) string {
	return "Review the account of " + p.Name + ". List open orders, late payments and three questions to ask." + s.background
}

// Report is the result of [ReportTool].
func (s *Size) Report(p Person) string { return "Report on " + p.Name + s.background }

// Suggest completes the name that [ReviewPrompt] takes.
func (s *Size) Suggest(typed string) []string {
	values := make([]string, len(s.suffixes))
	for i, suffix := range s.suffixes {
		values[i] = typed + suffix
	}
	return values
}
