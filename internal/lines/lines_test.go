package lines_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/kedge-mcp/kedge/internal/lines"
)

func TestReader(t *testing.T) {
	const limit = 200_000
	full := strings.Repeat("x", limit)
	r := lines.NewReader(iotest.HalfReader(strings.NewReader("a\r\n\n \n"+full+"\r\n"+full+"xxx\nb")), limit)
	for _, want := range []struct {
		line string
		err  error
	}{{"a", nil}, {full, nil}, {full[:64<<10], lines.ErrTooLong}, {"b", nil}, {"", io.EOF}} {
		if line, err := r.Next(); string(line) != want.line || !errors.Is(err, want.err) {
			t.Fatalf("got %d bytes and %v, want %d and %v", len(line), err, len(want.line), want.err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReaderGivesUpOnALineWithoutEnd(t *testing.T) {
	if _, err := lines.NewReader(endless{}, 100).Next(); err == nil || errors.Is(err, lines.ErrTooLong) {
		t.Errorf("got %v, want an error that ends the stream", err)
	}
}

type number int

func (n number) Append(dst []byte) []byte { return fmt.Appendf(dst, "%04d", int(n)) }

func TestWriterKeepsLinesWhole(t *testing.T) {
	var out bytes.Buffer
	w := lines.NewWriter(&out)
	var want []string
	var writers sync.WaitGroup
	for n := range number(1000) {
		want = append(want, string(n.Append(nil)))
		writers.Go(func() {
			if err := w.Write(n); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := slices.Sorted(strings.FieldsSeq(out.String())); !slices.Equal(got, want) {
		t.Fatalf("got %v", got)
	}
}
