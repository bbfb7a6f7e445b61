package filesource_test

import (
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

const reminder = `---
title: Payment reminder
description: Draft a reminder.
arguments:
  - name: customer
    description: Who owes it
  - name: days
    default: 030
  - name: note
    required: false
---
Ask {{customer}} to pay within {{ days }} days.{{note}}
Keep \{{this}} and {{.That}}.
`

func TestPrompts(t *testing.T) {
	s := serve(t, files{"prompts/remind.md": reminder, "prompts/sales/first call.md": "Say hello.", "prompts/notes.txt": "text"})
	equal(t, all(s, s.Prompts), []mcp.Prompt{
		{Name: "remind", Title: "Payment reminder", Description: "Draft a reminder.", Arguments: []mcp.PromptArgument{
			{Name: "customer", Description: "Who owes it", Required: true}, {Name: "days"}, {Name: "note"},
		}},
		{Name: "sales_first_call", Description: "Say hello."},
	})
	equal(t, s.names(), []string{"prompts/notes.txt"})
	equal(t, s.prompt("remind", map[string]string{"customer": `{{days}} $1 \{{ <b>`, "days": ""}),
		"Ask {{days}} $1 \\{{ <b> to pay within 030 days.\nKeep {{this}} and {{.That}}.")
	_, err := s.GetPrompt(t.Context(), "remind", nil)
	expect.Error(t, err, "customer")
	_, err = s.GetPrompt(t.Context(), "remind", map[string]string{"customer": strings.Repeat(`"`, 230_000)})
	expect.Error(t, err, "shorten its arguments")

	s.write(files{"prompts/remind.md": "---\narguments: [who]\n---\nCall {{who}}."})
	equal(t, s.prompt("remind", map[string]string{"who": "us"}), "Call us.")
}

func TestPromptsAsPeopleSaveThem(t *testing.T) {
	forms := savedAs(t, reminder)
	forms["capitals"] = strings.NewReplacer("arguments:", "Arguments:", "name:", "NAME:", "{{customer", "{{Customer").Replace(reminder)
	forms["spaces"] = "\n" + strings.ReplaceAll(reminder, "---\n", "--- \n")
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			s := serve(t, files{"Prompts/remind.MD": text})
			equal(t, s.prompt("remind", map[string]string{"customer": "Zoë"}), "Ask Zoë to pay within 030 days.\nKeep {{this}} and {{.That}}.")
		})
	}
}

func TestABadPromptIsReportedOnceAndLeftOut(t *testing.T) {
	for want, text := range map[string]string{
		"{{who}} is not among":             "Hi {{who}}",
		"no second line of ---":            "---\ntitle: x\nHi",
		"line 3: mapping values":           "---\ntitle: x\ndescription: a: b\n---\nHi",
		"line 2: arguments is a list":      "---\narguments: who\n---\nHi",
		"line 3: an argument has a name":   "---\narguments:\n- {name: a, requird: true}\n---\nHi",
		"is no name for an argument":       "---\narguments: [first name]\n---\nHi",
		"the argument a is there twice":    "---\narguments: [a, a]\n---\nHi",
		"has no text":                      "---\ntitle: x\n---\n",
		"save it as UTF-8":                 "caf\xe9",
		"too large, at more than 131072":   strings.Repeat("x", 140_000),
		"description and arguments take m": "---\ndescription: " + strings.Repeat("x", 5000) + "\n---\nHi",
	} {
		s := serve(t, files{"prompts/bad.md": "Fine at first", "prompts/good.md": "Hi"})
		s.write(files{"prompts/bad.md": text})
		equal(t, all(s, s.Prompts), []mcp.Prompt{{Name: "good", Description: "Hi"}})
		equal(t, s.prompt("good", nil), "Hi")
		expect.Contains(t, s.logged(), "file=prompts/bad.md", want)
		equal(t, strings.Count(s.logged(), "\n"), 1)
	}
	s := serve(t, files{"prompts/a b.md": "First", "prompts/a/b.md": "Second"})
	equal(t, s.prompt("a_b", nil), "First")
	expect.Contains(t, s.logged(), "rename one of them")
}
