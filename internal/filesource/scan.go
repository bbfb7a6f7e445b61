package filesource

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	// maxFile bounds a file whose text is read, and maxText the text of them all.
	maxFile = 16 << 20
	maxText = 128 << 20
	// tick is that of the coarsest clock in a file system. A file can change
	// twice within it and look the same.
	tick = 2 * time.Second
)

var (
	errNoRoom = fmt.Errorf("the folder has more than %d MiB of text", maxText>>20)
	seed      = maphash.MakeSeed()
)

// A snapshot is the folder as one scan found it. It never changes afterwards.
type snapshot struct {
	number int64
	files  map[string]*file // by path
	// documents are in the order of their paths, and prompts go by name.
	documents []*document
	prompts   map[string]*prompt
	// problems says, by path, what the folder's owner should hear of.
	problems map[string]error
	// subject says what the documents are about.
	subject string
}

// A file is what was last read at a path. Its document or its prompt stays the
// same value until its contents change.
type file struct {
	info fs.FileInfo
	// since is the latest time at which the file can have come to look as it
	// does. Once it has been read a tick after that, its looks can be trusted.
	since   time.Time
	trusted bool
	sum     uint64
	room    int // that there was for its text

	document *document
	prompt   *prompt
	problem  error
}

func (s *Source) scan(ctx context.Context, old *snapshot, number int64) (*snapshot, error) {
	dir, err := openFolder(s.dir)
	if err != nil {
		return nil, err
	}
	defer dir.close()
	entries, err := dir.walk(len(old.files) + len(old.problems))
	if err != nil {
		return nil, err
	}
	now := &snapshot{number: number, files: make(map[string]*file, len(entries)), prompts: map[string]*prompt{}, problems: map[string]error{}}
	room := maxText
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if e.problem != nil {
			now.problems[e.path] = e.problem
			continue
		}
		f := load(dir, e, old.files[e.path], room)
		if f.document != nil {
			room = max(room-f.document.weight, 0)
		}
		now.add(e.path, f)
	}
	if now.subject = old.subject; now.subject == "" || !slices.EqualFunc(old.documents, now.documents, sameLabels) {
		now.subject = subject(s.opts.Name, now.documents)
	}
	return now, nil
}

func (s *snapshot) add(path string, f *file) {
	s.files[path] = f
	switch {
	case f.document != nil:
		s.documents = append(s.documents, f.document)
	case f.prompt != nil && s.prompts[f.prompt.Name] != nil:
		s.problems[path] = fmt.Errorf("%s is the prompt %s already; rename one of them", s.prompts[f.prompt.Name].path, f.prompt.Name)
	case f.prompt != nil:
		s.prompts[f.prompt.Name] = f.prompt
	}
	if f.problem != nil {
		s.problems[path] = f.problem
	}
}

// load returns the file at e, which is old unless that may be out of date. Room
// is how much more text may be kept.
func load(dir *folder, e entry, old *file, room int) *file {
	if old != nil && room > old.room && errors.Is(old.problem, errNoRoom) {
		old = nil
	}
	same := old != nil && looksSame(old.info, e.info)
	if same && old.trusted {
		return old
	}
	now := time.Now()
	f := &file{info: e.info, since: earlier(now, changed(e.info)), room: room}
	if same {
		f.since = old.since
	}
	data, err := contents(dir, e, room)
	// Whatever kept a file from being read may pass, and trying again costs little.
	f.trusted = err == nil && now.Sub(f.since) > tick
	if f.sum = maphash.Bytes(seed, data); err != nil {
		f.sum = maphash.String(seed, err.Error())
	}
	switch {
	case old != nil && f.sum == old.sum && (same || data != nil):
		f.document, f.prompt, f.problem = old.document, old.prompt, old.problem
	case !isPrompt(e.path):
		f.document, f.problem = newDocument(e.path, e.info.Size(), data, err, room)
	case err == nil:
		f.prompt, f.problem = newPrompt(e.path, data)
	default:
		f.problem = err
	}
	return f
}

// contents returns nil for a file of which only the name is used.
func contents(dir *folder, e entry, room int) ([]byte, error) {
	switch {
	case isPrompt(e.path):
		return dir.read(e.path, maxPrompt)
	case formatOf(e.path).extract == nil:
		return nil, nil
	case e.info.Size() <= maxFile && e.info.Size() > int64(room):
		return nil, errNoRoom
	}
	return dir.read(e.path, maxFile)
}

func looksSame(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && changed(a).Equal(changed(b))
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// publish makes now the current snapshot, and the server's catalogue match it.
func (s *Source) publish(old, now *snapshot) {
	s.current.Store(now)
	for path, err := range now.problems {
		if was := old.problems[path]; was == nil || was.Error() != err.Error() {
			s.opts.Logger.Warn("a file cannot be used in full", "file", path, "reason", err)
		}
	}
	if now.subject != old.subject {
		s.addSearch(now.subject)
	}
	if !slices.Equal(old.documents, now.documents) {
		s.publishResources(old, now)
	}
	s.publishPrompts(old.prompts, now.prompts)
}

// document returns nil if there is none at path.
func (s *snapshot) document(path string) *document {
	if f := s.files[path]; f != nil {
		return f.document
	}
	return nil
}
