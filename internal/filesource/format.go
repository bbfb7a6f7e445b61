package filesource

import (
	"errors"
	"path"
	"strings"
)

const (
	plainType    = "text/plain"
	markdownType = "text/markdown"
	officeType   = "application/vnd.openxmlformats-officedocument."
)

var errFormat = errors.New("text is not read from this kind of file")

// A format is a kind of file.
type format struct {
	mediaType string
	// extract is nil if only the file's name is searched.
	extract func(data []byte) (content, error)
	// converted says that the text is not the file as it stands.
	converted bool
}

// Content is what a file says.
type content struct {
	title, description, text string
	// skipped counts the lines of the file that come before text.
	skipped int
	// marked says that text has Markdown's headings. Otherwise heading, if
	// any, is that of all of it.
	marked  bool
	heading string
}

// formats does not ask the system, so that every replica gives the same answer.
var formats = byExtension(map[string]format{
	"md markdown mdx": {mediaType: markdownType, extract: fromMarkdown},
	"txt text log":    {mediaType: plainType, extract: fromText},
	"rst":             {mediaType: "text/x-rst", extract: fromText},
	"csv":             {mediaType: "text/csv", extract: fromTable},
	"tsv":             {mediaType: "text/tab-separated-values", extract: fromTable},
	"json":            {mediaType: "application/json", extract: fromText},
	"yaml yml":        {mediaType: "application/yaml", extract: fromText},
	"xml":             {mediaType: "application/xml", extract: fromText},
	"html htm":        {mediaType: "text/html", extract: fromHTML, converted: true},
	"docx":            {mediaType: officeType + "wordprocessingml.document", extract: fromWord, converted: true},

	"xlsx":     {mediaType: officeType + "spreadsheetml.sheet"},
	"pptx":     {mediaType: officeType + "presentationml.presentation"},
	"doc":      {mediaType: "application/msword"},
	"xls":      {mediaType: "application/vnd.ms-excel"},
	"ppt":      {mediaType: "application/vnd.ms-powerpoint"},
	"odt":      {mediaType: "application/vnd.oasis.opendocument.text"},
	"rtf":      {mediaType: "application/rtf"},
	"pdf":      {mediaType: "application/pdf"},
	"zip":      {mediaType: "application/zip"},
	"png":      {mediaType: "image/png"},
	"jpg jpeg": {mediaType: "image/jpeg"},
	"gif":      {mediaType: "image/gif"},
	"webp":     {mediaType: "image/webp"},
	"svg":      {mediaType: "image/svg+xml"},
	"mp3":      {mediaType: "audio/mpeg"},
	"wav":      {mediaType: "audio/wav"},
	"mp4":      {mediaType: "video/mp4"},
})

func byExtension(groups map[string]format) map[string]format {
	each := map[string]format{}
	for extensions, f := range groups {
		for extension := range strings.FieldsSeq(extensions) {
			each["."+extension] = f
		}
	}
	return each
}

// formatOf leaves the media type of an unknown kind to its contents.
func formatOf(name string) format {
	if f, ok := formats[strings.ToLower(path.Ext(name))]; ok {
		return f
	}
	return format{extract: fromText}
}

func fromText(data []byte) (content, error) {
	text, err := decodeLines(data)
	return content{text: text}, err
}

// fromTable heads every passage with the first row, without which the rest say little.
func fromTable(data []byte) (content, error) {
	c, err := fromText(data)
	c.heading, _, _ = strings.Cut(strings.TrimSpace(c.text), "\n")
	return c, err
}

func fromMarkdown(data []byte) (content, error) {
	c, err := fromText(data)
	c.marked = true
	var front struct{ Title, Description string }
	if body, err := frontMatter(c.text, &front); err == nil { // otherwise the --- was a rule
		c.skipped = strings.Count(c.text[:len(c.text)-len(body)], "\n")
		c.title, c.description, c.text = front.Title, front.Description, body
	}
	return c, err
}
