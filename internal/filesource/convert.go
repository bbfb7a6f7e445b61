package filesource

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A page gathers running text into paragraphs, with Markdown's headings.
type page struct {
	done, paragraph strings.Builder
	level           int // of the paragraph, if it is a heading
}

func (p *page) endParagraph() {
	text := strings.TrimSuffix(strings.Join(strings.Fields(p.paragraph.String()), " "), " |")
	if p.paragraph.Reset(); text == "" {
		return
	}
	if p.level > 0 {
		p.done.WriteString(strings.Repeat("#", p.level) + " ")
	}
	p.done.WriteString(text + "\n\n")
	p.level = 0
}

func (p *page) endCell() { p.paragraph.WriteString(" | ") }

func (p *page) content() content {
	p.endParagraph()
	return content{text: p.done.String(), marked: true}
}

func fromHTML(data []byte) (content, error) {
	text, err := decode(data)
	if err != nil {
		return content{}, err
	}
	var p page
	var title string
	var after atom.Atom // the tag that has just opened
	tokens := html.NewTokenizer(strings.NewReader(text))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		switch {
		case kind != html.TextToken:
			name, _ := tokens.TagName()
			if after = atom.Lookup(name); kind == html.EndTagToken {
				p.htmlTag(after, false)
				after = 0
			} else {
				p.htmlTag(after, true)
			}
		case after == atom.Title:
			title = cmp.Or(title, string(tokens.Text()))
		case after != atom.Script && after != atom.Style && after != atom.Noscript && after != atom.Iframe:
			p.paragraph.Write(tokens.Text())
		}
	}
	c := p.content()
	c.title = title
	return c, nil
}

func (p *page) htmlTag(tag atom.Atom, opens bool) {
	switch tag {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.endParagraph()
		if p.level = 0; opens {
			p.level = int(tag.String()[1] - '0')
		}
	case atom.Td, atom.Th:
		if opens && strings.TrimSpace(p.paragraph.String()) != "" {
			p.endCell()
		}
	case atom.P, atom.Div, atom.Br, atom.Hr, atom.Li, atom.Dt, atom.Dd, atom.Tr, atom.Table, atom.Caption, atom.Pre,
		atom.Blockquote, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Aside, atom.Main,
		atom.Ul, atom.Ol, atom.Figcaption, atom.Summary, atom.Address, atom.Option:
		p.endParagraph()
	}
}

// maxWordXML bounds a Word document once it is unpacked.
const maxWordXML = 64 << 20

// fromWord reads the body of a Word document, with tracked changes accepted.
func fromWord(data []byte) (content, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	var body io.ReadCloser
	if err == nil {
		body, err = archive.Open("word/document.xml")
	}
	if err != nil {
		return content{}, errors.New("it is not a Word document, or is encrypted")
	}
	defer body.Close()
	var w wordPage
	for tokens := xml.NewDecoder(io.LimitReader(body, maxWordXML)); err == nil; {
		err = w.next(tokens)
	}
	if !errors.Is(err, io.EOF) {
		return content{}, fmt.Errorf("it is damaged, or unpacks to more than %d MiB", maxWordXML>>20)
	}
	return w.content(), nil
}

type wordPage struct {
	page
	cells  int // how many table cells are open
	inText bool
}

var headingStyle = regexp.MustCompile(`^(?i)(?:title|heading([1-6]))$`)

func (w *wordPage) next(tokens *xml.Decoder) error {
	token, err := tokens.Token()
	switch token := token.(type) {
	case xml.CharData:
		if w.inText {
			w.paragraph.Write(token)
		}
	case xml.StartElement:
		switch w.inText = token.Name.Local == "t"; token.Name.Local {
		case "Fallback", "del", "moveFrom", "pPrChange": // copies, and what was there before
			return tokens.Skip()
		case "tab", "br", "cr":
			w.paragraph.WriteByte(' ')
		case "noBreakHyphen":
			w.paragraph.WriteByte('-')
		case "tc":
			w.cells++
		case "pStyle":
			for _, attr := range token.Attr {
				if style := headingStyle.FindStringSubmatch(attr.Value); style != nil && w.cells == 0 {
					w.level = int(cmp.Or(style[1], "1")[0] - '0')
				}
			}
		}
	case xml.EndElement:
		w.inText = false
		w.end(token.Name.Local)
	}
	return err
}

func (w *wordPage) end(element string) {
	switch {
	case element == "tc":
		w.cells--
		w.endCell()
	case element == "p" && w.cells > 0:
		w.paragraph.WriteByte(' ')
	case element == "p" || element == "tr":
		w.endParagraph()
		w.level = 0
	}
}
