package filesource_test

import (
	"archive/zip"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/kedgetest"
)

const leave = `---
title: Leave policy
---
# Leave

Ask your manager first.

## Parental leave

Each parent has sixteen weeks on full pay.

## Sickness

Call before nine.
`

func TestSearchReturnsPassagesWithLinks(t *testing.T) {
	s := serve(t, files{"hr/leave.md": leave, "pay.txt": "Pay is monthly, for all weeks worked."})
	text, links := s.search("How many weeks do parents get?")
	if want := "Leave policy › Parental leave (hr/leave.md, line 8)\n## Parental leave\n\nEach parent has sixteen weeks on full pay.\n"; !strings.HasPrefix(text, want) {
		t.Errorf("the reply is\n%s\nand should begin\n%s", text, want)
	}
	equal(t, links, []string{base + "hr/leave.md", base + "pay.txt"})
	text, _ = s.search("  ")
	expect.Contains(t, text, "blank")
}

func TestSearchIgnoresCaseAndAccents(t *testing.T) {
	pairs := map[string]string{
		"goncalves": "Luís Gonçalves", "STRASSE": "Die Straße", "αθηνα": "ΑΘΉΝΑ", "елка": "Ёлка", "istanbul": "İSTANBUL", "lodz": "Łódź",
		"café": "cafe\u0301", "休暇": "有給休暇の申請", "كتاب": "كِتَاب", "שלום": "שָׁלוֹם", "(a+b)*ledger\"": "the ledger",
	}
	folder := files{}
	for _, text := range pairs {
		folder[fmt.Sprint(len(folder), ".txt")] = text
	}
	s := serve(t, folder)
	for query, want := range pairs {
		text, _ := s.search(query)
		equal(t, strings.Split(text, "\n")[1], want)
	}
}

// savedAs returns text as editors save it.
func savedAs(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	forms := map[string]string{"BOM": "\ufeff" + text, "CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r")}
	for name, order := range map[string]unicode.Endianness{"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian} {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if forms[name] = encoded; err != nil {
			t.Fatal(err)
		}
	}
	return forms
}

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	s := serve(t, files{"leave.md": leave})
	want, _ := s.search("parent")
	for name, text := range savedAs(t, leave) {
		if s.write(files{"leave.md": text}); !strings.HasPrefix(s.read(base + "leave.md")[0].Text, "---") {
			t.Errorf("%s: it is not read as text", name)
		}
		got, _ := s.search("parent")
		equal(t, got, want)
	}
	s.write(files{"leave.md": "caf\xe9 for parents"})
	text, _ := s.search("parents")
	expect.Contains(t, text, "Searched by name only: leave.md (it is not UTF-8")
	expect.Contains(t, s.logged(), "save it as UTF-8")
}

func word(t *testing.T, body string) string {
	var b strings.Builder
	archive := zip.NewWriter(&b)
	part, err := archive.Create("word/document.xml")
	if err == nil {
		_, err = fmt.Fprintf(part, `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>%s</w:body></w:document>`, body)
	}
	if err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestFormats(t *testing.T) {
	s := serve(t, files{
		"a.html": `<style>p{}</style><script>var x</script><h1>Mooring</h1><p>Use <b>two</b>
			li<i>nes</i> &amp; a fender.<table><tr><td>Bow<td>12</table>`,
		"b.docx": word(t, `<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Towing</w:t></w:r></w:p>
			<w:p><w:r><w:t>Haw</w:t></w:r><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>ser</w:t><w:tab/><w:t>first</w:t></w:r></w:ins></w:p>
			<w:tbl><w:tr><w:tc><w:p><w:r><w:t>Tug</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>3</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`),
		"c.csv":            "item,price\n" + strings.Repeat("rope,1\n", 400) + "shackle,7\n",
		"d.docx":           "no archive",
		"Tariffs 2031.pdf": "%PDF",
		"logo.png":         "\x89PNG",
	})
	for query, want := range map[string]string{
		"fender": "# Mooring\n\nUse two lines & a fender.\n\nBow | 12\n\n",
		"hawser": "# Towing\n\nHawser first\n\nTug | 3\n\n",
	} {
		_, links := s.search(query)
		equal(t, s.read(links[0])[0].Text, want)
	}
	text, _ := s.search("shackle")
	expect.Contains(t, text, "c › item,price (c.csv, line ", "shackle,7")
	text, links := s.search("tariffs")
	equal(t, links, []string{base + "Tariffs%202031.pdf"})
	expect.Contains(t, text, "Only its name was searched", "Searched by name only: Tariffs 2031.pdf (text is not read from this kind of file), d.docx (it is not a Word document, or is encrypted).")
}

func TestDescriptionsSayWhatTheFolderIsAbout(t *testing.T) {
	s := serve(t, files{"README.md": "---\ndescription: Rules for staff.\n---\n# Staff guide", "leave.md": leave, "Expenses.txt": "", "logo.png": ""})
	const subject = "the documents in Handbook (Staff guide: Rules for staff), which cover: Expenses; Leave policy."
	expect.Contains(t, s.Discovery().Instructions, subject)
	expect.Contains(t, all(s, s.Tools)[0].Description, subject)
	equal(t, s.source.Summary(), "Handbook: 4 documents and 0 prompts, read-only")
	for i := range 300 {
		s.write(files{fmt.Sprintf("engines/%d.md", i): "# Servicing " + []string{"diesel", "outboard"}[i%2]})
	}
	description := all(s, s.Tools)[0].Description
	if expect.Contains(t, description, "engines", "Servicing", "outboard", "Leave"); len(description) > 700 {
		t.Errorf("the description has %d bytes", len(description))
	}
}

// BenchmarkTenThousandFiles uses 30 MB of text, in words as unevenly common as a language's.
func BenchmarkTenThousandFiles(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	common := rand.NewZipf(random, 1.1, 2, 60_000)
	sentence := func(words int) string {
		var text strings.Builder
		for range words {
			for n := (common.Uint64() + 1) * 2654435761 % 8e9; n > 0; n /= 26 {
				text.WriteByte(byte('a' + n%26))
			}
			text.WriteByte(' ')
		}
		return text.String()
	}
	s := newFolder(b, nil)
	for i := range 10_000 {
		s.write(files{fmt.Sprintf("%d/%d.md", i%100, i): fmt.Sprintf("# %s\n%s\n## %s\n%s\n## %s\n%s\n",
			sentence(3), sentence(120), sentence(2), sentence(120), sentence(2), sentence(120))})
	}
	b.Run("open and search", func(b *testing.B) {
		for b.Loop() {
			(&site{t: b, dir: s.dir}).open(kedgetest.Wire{}, 0).search(sentence(5))
		}
	})
	s.open(kedgetest.Wire{}, 0).search("warm")
	for name, step := range map[string]func(){
		"search":          func() { s.search(sentence(5)) },
		"edit and search": func() { s.write(files{"0/0.md": sentence(300)}); s.search(sentence(5)) },
		"read":            func() { s.read(base + "1/1.md") },
		"list all":        func() { s.names() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}

func TestTheIndexIsBounded(t *testing.T) {
	front := fmt.Sprintf("---\ntitle: %s\ndescription: %[1]s\n---\n", strings.Repeat("word ", 60))
	s := serve(t, files{"a.md": front + strings.Repeat("# a\nb\n", 300_000), "b.md": "walrus"})
	text, links := s.search("walrus")
	equal(t, links, []string{base + "b.md"})
	expect.Contains(t, text, "a.md (the folder has more than 128 MiB of text)")
}
