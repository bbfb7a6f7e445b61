package filesource

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	// maxEntries bounds the files and folders that a walk meets.
	maxEntries = 100_000
	maxPath    = 600
)

var (
	errTooMany  = fmt.Errorf("it holds more than %d files and folders; serve a part of it", maxEntries)
	errLongPath = fmt.Errorf("its path is longer than %d bytes", maxPath)
	errLeaves   = errors.New("it is a link to something outside the folder, or hidden")
	errNotFile  = errors.New("it is not an ordinary file")
	errTooLarge = errors.New("it is too large")
)

// A folder is the only way to the files. It is opened for each use, so that a
// deploy can put another in its place.
type folder struct {
	root *os.Root
	real string // without links
}

func openFolder(dir string) (*folder, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such folder")
	} else if err != nil {
		return nil, cause(err)
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() {
		return nil, errors.New("it is not a folder; name the folder that holds the documents")
	}
	root, err := os.OpenRoot(resolved)
	return &folder{root, resolved}, cause(err)
}

func (f *folder) close() { _ = f.root.Close() } // nothing was written

// cause drops the path from an error, since callers are not to learn where the folder is.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// hidden reports whether a name is a dotfile, or litter that editors and file
// managers leave.
func hidden(name string) bool {
	lower := strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~") ||
		strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#") ||
		strings.HasSuffix(lower, ".tmp") || lower == "thumbs.db" || lower == "desktop.ini"
}

// resolve returns the path without links that name leads to. The root keeps the
// outside out even if a link changes afterwards.
func (f *folder) resolve(name string) (string, error) {
	target, err := filepath.EvalSymlinks(filepath.Join(f.real, name))
	if err != nil {
		return "", cause(err)
	}
	inside, err := filepath.Rel(f.real, target)
	if inside = filepath.ToSlash(inside); err != nil || slices.ContainsFunc(strings.Split(inside, "/"), hidden) { // as is ".."
		return "", errLeaves
	}
	return inside, nil
}

// open does not wait, as it otherwise would for a FIFO's writer.
func (f *folder) open(name string) (*os.File, error) {
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, cause(err)
}

// read returns the bytes of an ordinary file that has no more than limit.
func (f *folder) read(name string, limit int) ([]byte, error) {
	target, err := f.resolve(name)
	if err != nil {
		return nil, err
	}
	file, err := f.open(target)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, cause(err)
	case !info.Mode().IsRegular():
		return nil, errNotFile
	}
	var data bytes.Buffer
	if info.Size() <= int64(limit) {
		data.Grow(int(info.Size()) + bytes.MinRead)
		if _, err := data.ReadFrom(io.LimitReader(file, int64(limit)+1)); err != nil || data.Len() <= limit {
			return data.Bytes(), cause(err)
		}
	}
	return nil, fmt.Errorf("%w, at more than %d bytes", errTooLarge, limit)
}

// An entry is an ordinary file or, with a problem, something that is left out.
type entry struct {
	path    string
	info    fs.FileInfo
	problem error
}

// walk returns what is not hidden, by path. It follows no link to a folder: what
// that holds is outside, or is met under its own name. It makes room for
// the expected number of entries.
func (f *folder) walk(expected int) ([]entry, error) {
	found := make([]entry, 0, expected)
	met := 0
	for pending := []string{"."}; len(pending) > 0; pending = pending[1:] {
		children, err := f.list(pending[0], maxEntries-met)
		if met += len(children); errors.Is(err, errTooMany) || err != nil && pending[0] == "." {
			return nil, err
		} else if err != nil {
			found = append(found, entry{path: pending[0], problem: err})
		}
		for _, child := range children {
			switch name := path.Join(pending[0], child.Name()); {
			case hidden(child.Name()):
			case len(name) > maxPath:
				found = append(found, entry{path: name, problem: errLongPath})
			case child.IsDir():
				pending = append(pending, name)
			default:
				found = append(found, f.inspect(name, child))
			}
		}
	}
	slices.SortFunc(found, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return found, nil
}

func (f *folder) list(name string, limit int) (children []fs.FileInfo, err error) {
	dir, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	for len(children) <= limit {
		batch, err := dir.Readdir(1000)
		if children = append(children, batch...); errors.Is(err, io.EOF) {
			return children, nil
		} else if err != nil {
			return nil, cause(err)
		}
	}
	return nil, errTooMany
}

func (f *folder) inspect(name string, info fs.FileInfo) entry {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := f.resolve(name)
		if err == nil {
			info, err = f.root.Stat(target)
		}
		if err != nil {
			return entry{path: name, problem: cause(err)}
		}
	}
	if !info.Mode().IsRegular() {
		return entry{path: name, problem: errNotFile}
	}
	return entry{path: name, info: info}
}
