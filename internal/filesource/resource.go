package filesource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/mcp"
)

var notInHosts = regexp.MustCompile(`[^a-z0-9]+`)

// baseURI has a scheme of its own, since hosts open file: URIs on their own disks.
func baseURI(name string) string {
	host := strings.Trim(notInHosts.ReplaceAllString(strings.ToLower(name), "-"), "-")
	return "docs://" + cmp.Or(host, "files") + "/"
}

// rawFolder stands before a path that is not UTF-8, which is then escaped twice,
// since a template's variables are text. No folder that is served has a dot.
const rawFolder = ".bytes/"

func escape(path string) string { return strings.ReplaceAll(url.PathEscape(path), "%2F", "/") }

// uri names a document or, if part is not 0, that part of its text.
func (s *Source) uri(path string, part int) string {
	if !utf8.ValidString(path) {
		path = rawFolder + escape(path)
	}
	uri := s.base + escape(path)
	if part > 0 {
		uri += "?part=" + strconv.Itoa(part)
	}
	return uri
}

func (s *Source) resource(d *document) mcp.Resource {
	return mcp.Resource{
		URI: s.uri(d.path, 0), Name: oneLine(d.path, maxPath), Title: d.title, Description: d.description,
		MIMEType: d.mediaType, Size: d.size,
	}
}

// link points at where a model can best read around a passage.
func (s *Source) link(d *document, p passage) mcp.Resource {
	r := s.resource(d)
	if d.unread == nil && (d.parts() > 1 || formatOf(d.path).converted) {
		r.URI, r.MIMEType, r.Size = s.uri(d.path, p.part), plainType, 0
		r.Description = fmt.Sprintf("Part %d of %d of its text.", p.part, d.parts())
	}
	return r
}

func (s *Source) publishResources(old, now *snapshot) {
	for _, d := range old.documents {
		if now.document(d.path) == nil {
			s.server.RemoveResource(s.uri(d.path, 0))
			s.announce(d.path, d.parts())
		}
	}
	for _, d := range now.documents {
		was := old.document(d.path)
		if was == d {
			continue
		}
		kedge.AddResource(s.server, s.resource(d), s.read)
		s.announce(d.path, max(d.parts(), cmp.Or(was, d).parts()))
	}
}

func (s *Source) announce(path string, parts int) {
	for part := range parts + 1 {
		s.server.ResourceUpdated(s.uri(path, part))
	}
}

// addTemplate covers the parts of documents, and files that no scan has met yet.
func (s *Source) addTemplate() {
	template := mcp.Template{
		URITemplate: s.base + "{+path}{?part}", Name: "document", Title: "A document in " + s.opts.Name,
		Description: "A file by its path or, with part=1, 2 and so on, its text in pieces that a model can read.",
	}
	kedge.AddTemplate(s.server, template, func(ctx context.Context, _ map[string]string) ([]mcp.ResourceContents, error) {
		return s.read(ctx, kedge.RequestFrom(ctx).Target())
	})
}

func (s *Source) read(ctx context.Context, uri string) ([]mcp.ResourceContents, error) {
	escaped, query, _ := strings.Cut(strings.TrimPrefix(uri, s.base), "?")
	path, err := url.PathUnescape(escaped)
	if raw, ok := strings.CutPrefix(path, rawFolder); ok {
		path, err = url.PathUnescape(raw)
	}
	if err != nil {
		return nil, fs.ErrNotExist
	}
	// Only a name that a scan has met is opened: some systems have other
	// spellings for a dotfile.
	if s.current.Load().document(path) == nil {
		if now, err := s.refresh(ctx); err != nil {
			return nil, s.unavailable(err)
		} else if now.document(path) == nil {
			return nil, fs.ErrNotExist
		}
	}
	dir, err := openFolder(s.dir)
	if err != nil {
		return nil, s.unavailable(err)
	}
	defer dir.close()
	contents, err := s.readFile(dir, path, query)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errLeaves) || errors.Is(err, errNotFile) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s cannot be read: %v", oneLine(path, maxPath), err)
	}
	return contents, nil
}

func (s *Source) readFile(dir *folder, path, query string) ([]mcp.ResourceContents, error) {
	part, err := strconv.Atoi(strings.TrimPrefix(query, "part="))
	if query != "" && (err != nil || part < 1) {
		return nil, errors.New("after the ? comes part=1, part=2 and so on")
	}
	room, limit := s.opts.MaxBytes-envelope, s.opts.MaxBytes
	if formatOf(path).extract != nil {
		limit = max(limit, maxFile)
	}
	data, err := dir.read(path, limit)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, err
	}
	d, _ := newDocument(path, int64(len(data)), data, err, maxText) // d.unread has the same to say
	if part == 0 && err == nil {
		if c, size := whole(d, data); size <= room {
			c.URI = s.uri(path, 0)
			return []mcp.ResourceContents{c}, nil
		}
	}
	switch {
	case d.unread != nil && part == 0:
		return nil, fmt.Errorf("it does not fit in a reply of %d bytes, which max-reply-bytes in kedge.yaml can raise", s.opts.MaxBytes)
	case d.unread != nil:
		return nil, d.unread
	case part > d.parts():
		return nil, fmt.Errorf("its text has only %s", phrase.Count(d.parts(), "part"))
	}
	return s.readPart(d, part), nil
}

// whole returns a file's contents, and their size in a reply.
func whole(d *document, data []byte) (mcp.ResourceContents, int) {
	if text, err := decode(data); err == nil && formatOf(d.path).extract != nil {
		return mcp.ResourceContents{MIMEType: d.mediaType, Text: text}, len(jsonx.Quote(text))
	}
	return mcp.ResourceContents{MIMEType: d.mediaType, Blob: append([]byte{}, data...)}, (len(data) + 2) / 3 * 4
}

// readPart says so if it gives less than was asked for, or if there is more.
// Part 0 is a whole file that does not fit.
func (s *Source) readPart(d *document, asked int) []mcp.ResourceContents {
	n := max(asked, 1)
	contents := []mcp.ResourceContents{{URI: s.uri(d.path, n), MIMEType: plainType, Text: d.part(n)}}
	var note string
	if asked == 0 {
		note = "The whole file does not fit in a reply. "
	}
	if n < d.parts() {
		note += fmt.Sprintf("That was part %d of %d of its text. The next is %s", n, d.parts(), s.uri(d.path, n+1))
	} else if asked == 0 {
		note += "That was its text."
	}
	if note == "" {
		return contents
	}
	return append(contents, mcp.ResourceContents{URI: s.uri(d.path, asked), MIMEType: plainType, Text: note})
}
