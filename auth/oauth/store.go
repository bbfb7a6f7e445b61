package oauth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/jsonx"
)

const (
	fileVersion = 1
	maxFileSize = 16 << 20

	// lockTimeout outlasts another process's refresh, which may take two requests.
	lockTimeout = 3 * authmeta.Timeout
)

var errLockHeld = fmt.Errorf("another program has held its lock for %v; end that program, or use another file", lockTimeout)

type tokenFile struct {
	Version  int       `json:"version"`
	Sessions []session `json:"sessions"`
}

// A store keeps sessions in a file, or in memory if it has no path.
type store struct {
	path string

	mu     sync.Mutex
	memory []session
}

// put returns sessions with s in place of any for the same issuer and resource,
// or for the same server, which may have had another issuer.
func put(sessions []session, s session) []session {
	return append(slices.DeleteFunc(sessions, func(old session) bool {
		return old.Issuer == s.Issuer && old.Resource == s.Resource || old.Server == s.Server
	}), s)
}

// read needs no lock on the file, since that is only ever replaced whole.
func (st *store) read() ([]session, error) {
	if st.path == "" {
		st.mu.Lock()
		defer st.mu.Unlock()
		return slices.Clone(st.memory), nil
	}
	data, err := readPrivate(st.path)
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file tokenFile
	// The decoder's error is left out: it may quote a token.
	err = jsonx.Unmarshal(data, &file)
	if file.Version > fileVersion {
		return nil, fmt.Errorf("the token file %s has version %d, which is newer than this program; upgrade, or use another file", st.path, file.Version)
	}
	if err != nil || file.Version != fileVersion {
		return nil, fmt.Errorf("%s is damaged or is not a token file (JSON in UTF-8); remove it and sign in again", st.path)
	}
	return file.Sessions, nil
}

// update replaces the sessions with what change returns. No other process
// updates the file meanwhile.
func (st *store) update(ctx context.Context, change func([]session) []session) error {
	if st.path == "" {
		st.mu.Lock()
		defer st.mu.Unlock()
		st.memory = change(st.memory)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(st.path), 0o700); err != nil {
		return fmt.Errorf("making the token file's folder: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, errLockHeld)
	defer cancel()
	lock := flock.New(st.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("locking the token file %s: %w", st.path, cmp.Or(context.Cause(ctx), err))
	}
	defer lock.Close()

	sessions, err := st.read()
	if err != nil {
		return err
	}
	data, err := jsonx.Marshal(tokenFile{Version: fileVersion, Sessions: change(sessions)})
	if err == nil {
		err = writePrivate(st.path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("saving the token file: %w", err)
	}
	return nil
}

// remove deletes the sessions that match, and makes no file if there are none.
func (st *store) remove(ctx context.Context, match func(session) bool) error {
	if sessions, err := st.read(); err != nil || !slices.ContainsFunc(sessions, match) {
		return err
	}
	return st.update(ctx, func(sessions []session) []session { return slices.DeleteFunc(sessions, match) })
}

func readPrivate(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the token file: %w", err)
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("the token file %s is not a regular file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("the token file %s is larger than %d MiB; remove it and sign in again", path, maxFileSize>>20)
	case info.Size() > 0 && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows":
		return nil, fmt.Errorf("the token file %s is open to other users; chmod it to 600", path)
	}
	return io.ReadAll(f)
}

// writePrivate replaces the file at path in one step, with mode 0600.
func writePrivate(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
