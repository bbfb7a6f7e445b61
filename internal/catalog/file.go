package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	lockMember  = "kedgeLock"
	lockVersion = 1
)

// Locked are the lists in a lock file. Resources are data, and come and go.
var Locked = []*List{Tools, Documents, Prompts, Templates}

// Lock returns the text of c's lock file. Entries and their members are sorted,
// so that a change to the file is a change to the catalogue.
func (c *Catalog) Lock() []byte {
	file := mcp.Object{{Name: lockMember, Value: []byte(strconv.Itoa(lockVersion))}}
	if c.Instructions != nil {
		file = file.With("instructions", jsonx.Quote(*c.Instructions))
	}
	for _, l := range Locked {
		if entries := *c.Entries(l); entries == nil || l == Documents && len(entries) == 0 {
			continue
		}
		index := l.Index(*c.Entries(l))
		var sorted []json.RawMessage
		for _, key := range slices.Sorted(maps.Keys(index)) {
			entry, _ := mcp.ParseObject(jsonx.Canonical(essence(index[key]).JSON())) // it was an object
			if key != "" {                                                           // one that lacks its key is not given one
				entry = append(mcp.Object{{Name: l.Key, Value: jsonx.Quote(key)}}, entry.Without(l.Key)...)
			}
			sorted = append(sorted, entry.JSON())
		}
		file = file.With(l.Member, jsonx.Array(sorted))
	}
	return append(jsonx.Indent(file.JSON()), '\n')
}

// Parse reads a lock file or a saved tools/list result. The latter may also be
// the whole response, the bare list, or what `kedge list --json` prints.
func Parse(text []byte) (*Catalog, error) {
	file, err := unwrap(bytes.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	switch version := file.Get(lockMember); {
	case version != nil && string(version) != strconv.Itoa(lockVersion):
		return nil, fmt.Errorf("it is a lock file of version %.10s, and this kedge reads version %d; upgrade kedge", version, lockVersion)
	case file.Get(Tools.Member) == nil:
		return nil, errors.New(`it has no "tools"; give a lock file or a saved tools/list result`)
	case file.Get("nextCursor") != nil:
		return nil, errors.New("it is only one page of a list; save all of it with `kedge list --json`")
	}
	c := new(Catalog)
	_ = file.Object("server").Decode(&c.Server) // for display only
	if file.Get("instructions") != nil {
		c.Instructions = new(file.Text("instructions"))
	}
	for _, l := range append([]*List{Documents}, Lists...) {
		if file.Get(l.Member) == nil {
			continue
		}
		if *c.Entries(l), err = l.Parse(file); err != nil {
			return nil, err
		}
	}
	if c.Documents == nil && c.Templates != nil { // whoever saved it saw the resources too
		c.Documents = documentsIn(c.Resources)
	}
	return c, nil
}

func unwrap(text []byte) (mcp.Object, error) {
	scan := jsonx.Scan(text)
	scan.Value()
	if err := scan.Close(); err != nil {
		offset, cause := jsonx.Locate(err)
		return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n")), cause)
	}
	if text[0] == '[' {
		return mcp.Object{{Name: Tools.Member, Value: text}}, nil
	}
	file, _ := mcp.ParseObject(text) // any other value has no tools
	if result := file.Object("result"); result != nil {
		return result, nil
	}
	return file, nil
}

// Same reports whether two entries are alike in all that a lock file keeps.
func Same(a, b mcp.Object) bool { return equal(essence(a).JSON(), essence(b).JSON()) }

// essence leaves out of an entry what does not describe it: how one era runs it
// as a task, and the example queries that only search reads.
func essence(entry mcp.Object) mcp.Object {
	meta := entry.Object("_meta").Without(MetaExamples)
	if entry = entry.Without("execution", "_meta"); len(meta) > 0 {
		entry = entry.With("_meta", meta.JSON())
	}
	return entry
}

func equal(a, b []byte) bool {
	return bytes.Equal(a, b) || a != nil && b != nil && bytes.Equal(jsonx.Canonical(a), jsonx.Canonical(b))
}
