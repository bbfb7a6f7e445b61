package input

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Dialog puts a server's questions to the user, one at a time. It is safe for
// concurrent use.
type Dialog struct {
	out io.Writer
	// person is false when a script answers, which cannot be asked to try again.
	person bool

	mu    sync.Mutex
	lines *bufio.Scanner
	// scanned delivers the outcome of the read under way, which can outlast a question.
	scanned chan bool
}

// NewDialog returns a Dialog that asks on out and reads one answer a line from in.
func NewDialog(in io.Reader, out io.Writer, terminal bool) *Dialog {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, jsonrpc.MaxSize)
	return &Dialog{out: out, person: terminal, lines: lines}
}

// Ask returns the user's answer to a question from the named server.
func (d *Dialog) Ask(ctx context.Context, server string, q mcp.ElicitParams) (mcp.ElicitResult, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sayf("%s asks: %s\n", display.Inline(server), q.Message)
	answer := d.form
	if q.Mode == "url" {
		answer = d.visit
	}
	result, err := answer(ctx, q)
	switch {
	case errors.Is(err, io.EOF) && d.person:
		return mcp.ElicitResult{Action: mcp.ActionCancel}, nil
	case errors.Is(err, io.EOF):
		return result, errors.New("the server asked a question, but there is no terminal and standard input has no answer; " +
			"run this at a terminal, or pipe in a line for each field and then y")
	}
	return result, err
}

// visit shows where the server wants the user to go, and opens nothing itself.
func (d *Dialog) visit(ctx context.Context, q mcp.ElicitParams) (mcp.ElicitResult, error) {
	page := authmeta.WebURL(q.URL)
	if page == nil {
		return mcp.ElicitResult{}, fmt.Errorf("the server asked you to visit %.200q, which is not a web page", q.URL)
	}
	host := page.Hostname()
	d.sayf("  Page  %s\n  Site  %s\n", display.Inline(q.URL), display.Inline(host))
	if strings.Contains(strings.ToLower(host), "xn--") || strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		d.sayf("  This name has letters that can pass for others. Check it with care.\n")
	}
	return d.consent(ctx, "If you trust the site, finish there first. Go on? [y/N] ")
}

func (d *Dialog) consent(ctx context.Context, prompt string) (mcp.ElicitResult, error) {
	action, err := d.choose(ctx, prompt, map[string]string{"": mcp.ActionDecline})
	return mcp.ElicitResult{Action: action}, err
}

func (d *Dialog) form(ctx context.Context, q mcp.ElicitParams) (mcp.ElicitResult, error) {
	const edit = "edit"
	fields := Schema(q.Schema).Properties()
	if len(fields) == 0 {
		return d.consent(ctx, "Go on? [y/N] ")
	}
	if d.person {
		d.sayf("(Enter keeps a value in brackets. Ctrl-D cancels.)\n")
	}
	for content := (mcp.Object{}); ; {
		for _, f := range fields {
			value, err := d.field(ctx, f, content.Get(f.Name))
			if err != nil {
				return mcp.ElicitResult{}, err
			}
			if value != nil {
				content = content.With(f.Name, value)
			}
		}
		switch action, err := d.choose(ctx, "Send? [Y/n/edit] ", map[string]string{"": mcp.ActionAccept, "e": edit, edit: edit}); {
		case action == mcp.ActionAccept:
			return mcp.ElicitResult{Action: action, Content: content}, nil
		case action != edit:
			return mcp.ElicitResult{Action: action}, err
		}
	}
}

// field returns the value for f, or nil if it is left out.
func (d *Dialog) field(ctx context.Context, f Field, kept json.RawMessage) (json.RawMessage, error) {
	if kept == nil {
		kept = f.Default()
	}
	prompt := d.introduce(f)
	if kept != nil {
		prompt += " [" + display.Value(kept) + "]"
	}
	return d.retry(ctx, prompt+": ", func(line string) (json.RawMessage, error) {
		switch {
		case line != "":
			return f.answer(line)
		case kept == nil && f.Required:
			return nil, fmt.Errorf("%s is required", f.Name)
		}
		return kept, nil
	})
}

// introduce shows a field's description and choices, and returns its prompt.
func (d *Dialog) introduce(f Field) string {
	if description := f.Text("description"); description != "" {
		d.sayf("  %s\n", description)
	}
	hint, choices := f.Text("format"), f.choices()
	switch {
	case f.isList():
		hint, choices = "separated by commas", f.items().choices()
	case f.allows("boolean"):
		hint = "y/n"
	case !f.allows("string"):
		hint = f.expected()
	}
	for i, c := range choices {
		d.sayf("    %d) %s\n", i+1, display.Join(": ", display.Value(c.value), display.Inline(c.title)))
	}
	if !f.Required {
		hint = display.Join(", ", hint, "optional")
	}
	if hint != "" {
		hint = " (" + hint + ")"
	}
	return display.Inline("  " + cmp.Or(f.Text("title"), f.Name) + hint)
}

// answer returns a typed line as a valid value of a form's field.
func (f Field) answer(line string) (json.RawMessage, error) {
	texts, item := []string{line}, f
	if f.isList() {
		texts, item = strings.Split(line, ","), f.items()
	}
	for i, text := range texts {
		var ok bool
		if texts[i], ok = item.longhand(strings.TrimSpace(text)); !ok {
			return nil, fmt.Errorf("%.80q is not one of the choices for %s", text, f.Name)
		}
	}
	value, err := f.parseAll(texts)
	if err != nil {
		return nil, err
	}
	// The check is a courtesy, so a schema that cannot be compiled is left to the server.
	alone := mcp.Object{{Name: "properties", Value: mcp.Object{{Name: f.Name, Value: f.branches[0].JSON()}}.JSON()}}
	if check, unusable := schema.Compile(alone.With("type", jsonx.Quote("object")).JSON()); unusable == nil {
		err = check.Validate(mcp.Object{{Name: f.Name, Value: value}}.JSON())
	}
	return value, err
}

// longhand spells out a y or an n, or a choice given by its number or title.
// It reports false if the field has choices and text names none of them.
func (f Field) longhand(text string) (meant string, ok bool) {
	if action, ok := yesOrNo[strings.ToLower(text)]; ok && f.allows("boolean") {
		return strconv.FormatBool(action == mcp.ActionAccept), true
	}
	choices := f.choices()
	if len(choices) == 0 {
		return text, true
	}
	for i, c := range choices {
		switch value := jsonx.Spell(c.value); {
		case value == text:
			return text, true
		case text == strconv.Itoa(i+1) || strings.EqualFold(text, value) || text != "" && strings.EqualFold(text, c.title):
			meant, ok = value, true
		}
	}
	return meant, ok
}

var yesOrNo = map[string]string{"y": mcp.ActionAccept, "yes": mcp.ActionAccept, "n": mcp.ActionDecline, "no": mcp.ActionDecline}

// choose asks for a yes, a no, or one of the other answers.
func (d *Dialog) choose(ctx context.Context, prompt string, others map[string]string) (string, error) {
	return d.retry(ctx, prompt, func(line string) (string, error) {
		if action := cmp.Or(yesOrNo[strings.ToLower(line)], others[strings.ToLower(line)]); action != "" {
			return action, nil
		}
		return "", fmt.Errorf("answer y or n, not %.80q", line)
	})
}

// retry prompts until accept takes a line.
func (d *Dialog) retry[T any](ctx context.Context, prompt string, accept func(line string) (T, error)) (T, error) {
	for {
		d.sayf("%s", prompt)
		line, err := d.readLine(ctx)
		if err != nil || !d.person { // no Enter has been echoed
			d.sayf("\n")
		}
		if err != nil {
			return *new(T), err
		}
		value, err := accept(line)
		if err == nil || !d.person {
			return value, err
		}
		d.sayf("  ! %s\n", err)
	}
}

// readLine gives up when ctx ends, which a read of standard input cannot.
func (d *Dialog) readLine(ctx context.Context) (string, error) {
	if d.scanned == nil {
		scanned := make(chan bool, 1)
		go func() { scanned <- d.lines.Scan() }()
		d.scanned = scanned
	}
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case ok := <-d.scanned:
		if d.scanned = nil; !ok {
			return "", cmp.Or(d.lines.Err(), io.EOF)
		}
		return strings.TrimSpace(d.lines.Text()), nil
	}
}

func (d *Dialog) sayf(format string, args ...any) {
	fmt.Fprint(d.out, display.Plain(fmt.Sprintf(format, args...)))
}
