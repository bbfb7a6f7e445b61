package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

type object = load.Object

func toolCall(tool string, arguments object) load.Call {
	return load.Call{Method: "tools/call", Name: tool, Params: object{"name": tool, "arguments": arguments}}
}

// read makes call once, and returns its result and the text that a model would
// read, which must have each of the wanted parts.
func (s *server) read(call load.Call, want ...string) (result json.RawMessage, text string, err error) {
	if result, err = s.Once(call); err != nil {
		return nil, "", err
	}
	var parsed struct {
		Content []struct{ Text string }
		IsError bool
	}
	err = json.Unmarshal(result, &parsed)
	var all strings.Builder
	for _, block := range parsed.Content {
		all.WriteString(block.Text)
	}
	for _, part := range want {
		if parsed.IsError || !strings.Contains(all.String(), part) {
			return nil, "", fmt.Errorf("want %q in %.400s", part, result)
		}
	}
	return result, all.String(), err
}

// A oneCall is what a single call took.
type oneCall struct{ seconds, bytes, peak float64 }

func (s *server) time(call load.Call, want ...string) (oneCall, error) {
	began := time.Now()
	result, _, err1 := s.read(call, want...)
	took := time.Since(began)
	peak, err2 := s.PeakMemory()
	return oneCall{took.Seconds(), float64(len(result)), peak}, errors.Join(err1, err2)
}

// printCalls prints the median of each name's calls, and returns those.
func (b *bench) printCalls(title string, names []string, all map[string][]oneCall) map[string]oneCall {
	t := report.Table{Title: title, Columns: []string{"", "Time", "Result", "Peak memory"}}
	medians := map[string]oneCall{}
	for _, name := range names {
		m := oneCall{
			report.Median(all[name], func(c oneCall) float64 { return c.seconds }),
			report.Median(all[name], func(c oneCall) float64 { return c.bytes }),
			report.Median(all[name], func(c oneCall) float64 { return c.peak }),
		}
		medians[name] = m
		t.Add(name, report.Seconds(m.seconds), report.Bytes(m.bytes), report.Bytes(m.peak))
	}
	t.Print(b.out)
	return medians
}
