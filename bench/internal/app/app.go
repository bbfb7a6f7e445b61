// Package app is the application that every contender serves. It imports no
// MCP library, so that each does the same work behind its own registration.
package app

import (
	"fmt"
	"strings"
)

// The catalogues. A server registers one, so that no workload carries another's heap.
const (
	// Basic has the tools below, two resources and the review prompt.
	Basic = "basic"
	// Tools has [Size.SearchTools] and nothing else.
	Tools = "tools"
	// Templates has [Tables] and nothing else.
	Templates = "templates"
)

// An Entry is how a tool, a resource or a prompt is listed.
type Entry struct{ Name, Description string }

// The entries of the [Basic] catalogue.
var (
	GreetTool    = Entry{"greet", "Greet a person by name."}
	PriceTool    = Entry{"price_order", "Work out the totals of an order."}
	TitleTool    = Entry{"add_title", "Put a title above a text."}
	ImportTool   = Entry{"import_contact", "Import a contact, reporting each step."}
	InviteTool   = Entry{"invite", "Invite a person, after asking the user where to."}
	ReportTool   = Entry{"write_report", "Write a report on a person, in the background."}
	ReviewPrompt = Entry{"review_account", "Review an account ahead of a meeting."}
	// LateTool is added while a server runs, to change its catalogue.
	LateTool = Entry{"greet_again", "Greet a person once more."}
)

// A Person is the argument of the small calls.
type Person struct {
	Name string `json:"name" doc:"who it is for" jsonschema:"who it is for"`
}

// Greet is the small call.
func Greet(p Person) string { return "Hi " + p.Name }

// A Document is the argument of the large call.
type Document struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// AddTitle is the large call.
func AddTitle(d Document) string { return d.Title + "\n" + d.Text }

// Imported is the result of [ImportTool].
func Imported(p Person) string { return "Imported " + p.Name }

// The resources of the [Basic] catalogue: [Size.Handbook] and [Size.Scan].
const (
	HandbookURI = "docs://handbook/returns"
	ScanURI     = "docs://scans/invoice"
)

// A Search is the argument of each of [Size.SearchTools].
type Search struct {
	Text     string `json:"text" doc:"words that the record contains" jsonschema:"words that the record contains"`
	Owner    string `json:"owner,omitempty" doc:"the e-mail address of its owner" jsonschema:"the e-mail address of its owner"`
	Since    string `json:"since,omitempty" doc:"the earliest day it was changed" jsonschema:"the earliest day it was changed"`
	Limit    int    `json:"limit,omitempty" doc:"the most records to return" jsonschema:"the most records to return"`
	Archived bool   `json:"archived,omitempty" doc:"whether to search the archive too" jsonschema:"whether to search the archive too"`
}

// Find is the result of each of [Size.SearchTools].
func Find(s Search) string { return "No record contains " + s.Text }

// SearchTools returns tools in order of name.
func (s *Size) SearchTools() []Entry {
	tools := make([]Entry, s.tools)
	for i := range tools {
		tools[i] = Entry{
			fmt.Sprintf("search_table_%03d", i),
			fmt.Sprintf("Search the records of table %d by text, owner and date. Use it when the user wants a record and does not know its id.", i),
		}
	}
	return tools
}

// A Table is a resource template with one variable, id.
type Table struct{ Name, Pattern, Prefix string }

// Tables returns 1,000 templates, in order of pattern.
func Tables() []Table {
	tables := make([]Table, 1000)
	for i := range tables {
		name := fmt.Sprintf("table%03d", i)
		prefix := "crm://" + name + "/records/"
		tables[i] = Table{name, prefix + "{id}", prefix}
	}
	return tables
}

// Record is the text of one of t's resources.
func (t Table) Record(id string) string { return "Record " + id + " of " + t.Name }

// Prose returns at least size bytes of text that has what real text has: line
// breaks, quotes, and some characters outside ASCII.
func Prose(size int) string {
	sentences := []string{
		"The shipment left the warehouse in Malmö on Tuesday, two days later than the carrier had promised. ",
		`"We can take the first forty now," the buyer wrote, "but the rest will have to wait until spring." `,
		"Nobody had told the night shift, so the pallets stood by the loading dock until the morning.\n",
		"A refund of €1,250 was agreed by telephone and confirmed in writing the same afternoon. ",
		"Returns are accepted for thirty days, provided that the goods are unused and in their packaging.\n\n",
		"It’s the second time this year that the count in the ledger has differed from the one on the shelf. ",
		"The office in 東京 asked for a copy of the invoice, with the tax shown on a line of its own.\n",
	}
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		b.WriteString(sentences[i%len(sentences)])
	}
	return b.String()
}
