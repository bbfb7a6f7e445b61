package toolsearch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	maxTopics = 40
	// maxTopicText keeps the description within the 1,024 bytes that some hosts allow.
	maxTopicText = 600
	// maxFound bounds the bytes of a result's tools after the first. They are
	// sent twice, and some hosts take no more than 450 KB.
	maxFound = 128 << 10
	// verbs are in the names of any catalogue, so say nothing of this one.
	verbs = "add all create delete get list new read remove set show tool tools update write"
)

// A toolbox is one list of tools, ready to search.
type toolbox struct {
	tools []mcp.Object
	index *Index
	// subject says what the tools are about.
	subject string
	// listed is the list that clients get, and listedAsText the same for those
	// that must write arguments as text.
	listed, listedAsText json.RawMessage
}

func newToolbox(tools []mcp.Object, pinned []string) *toolbox {
	box := &toolbox{tools: tools, index: NewIndex(tools)}
	var kept []json.RawMessage
	for _, tool := range tools {
		if name := tool.Text("name"); slices.Contains(pinned, name) && !isOwn(name) {
			kept = append(kept, tool.JSON())
		}
	}
	box.subject = subject(box.index)
	box.listed = jsonx.Array(append(ownTools(box.subject, callInput.JSON()), kept...))
	box.listedAsText = jsonx.Array(append(ownTools(box.subject, callInputAsText.JSON()), kept...))
	return box
}

func subject(index *Index) string {
	topics := index.Topics(0, maxTopics, verbs)
	for len(strings.Join(topics, ", ")) > maxTopicText {
		topics = topics[:len(topics)-1]
	}
	if len(topics) == 0 {
		return fmt.Sprintf("Tools on this server: %d.", index.Len())
	}
	return fmt.Sprintf("Tools on this server: %d, covering %s.", index.Len(), strings.Join(topics, ", "))
}

// find returns the tools that best match query, as find_tools gives them.
func (box *toolbox) find(query string, limit int) (found []json.RawMessage) {
	size := 0
	for _, hit := range box.index.Search(query, limit) {
		tool := box.tools[hit.Doc]
		// What is left out is for hosts, and would only cost the model tokens.
		entry := tool.Without("_meta", "icons").With("callWith", jsonx.Quote(callerOf(tool))).JSON()
		if size += len(entry); size > maxFound && found != nil {
			break
		}
		found = append(found, entry)
	}
	return found
}

// callerOf returns the name of the call tool for tool.
func callerOf(tool mcp.Object) string {
	if catalog.IsReadOnly(tool) {
		return CallReadOnly
	}
	return Call
}
