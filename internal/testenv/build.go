package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/kedge-mcp/kedge"

// Root returns the top folder of the checkout, from any of its modules.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := findRoot()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

var findRoot = sync.OnceValues(func() (string, error) {
	return goCommand("", "list", "-m", "-f", "{{.Dir}}", module)
})

var builds sync.Map // package to func() (string, error)

// Binary returns the path of one of our programs, such as "cmd/kedge". It is
// built once a test run, with the race detector if the test has it.
func Binary(t testing.TB, pkg string) string {
	t.Helper()
	root := Root(t)
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(root, pkg) }))
	file, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func build(root, pkg string) (string, error) {
	source := filepath.Join(root, pkg)
	if err := readSources(source); err != nil {
		return "", err
	}
	info, _ := debug.ReadBuildInfo()
	race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	file := filepath.Join(root, ".build", fmt.Sprintf("race-%t", race), pkg)
	if runtime.GOOS == "windows" {
		file += ".exe"
	}
	// Another package's tests may be running the file, so it is replaced whole.
	fresh := fmt.Sprintf("%s.%d", file, os.Getpid())
	if _, err := goCommand(source, "build", "-buildvcs=false", fmt.Sprintf("-race=%t", race), "-o", fresh); err != nil {
		return "", err
	}
	return file, os.Rename(fresh, file)
}

// readSources reads the folders that a program is built from. The go command
// notes that, and does not reuse the test's result once one of them has changed.
func readSources(source string) error {
	dirs, err := goCommand(source, "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}")
	for dir := range strings.Lines(dirs) {
		if _, err := os.ReadDir(strings.TrimSpace(dir)); err != nil {
			return err
		}
	}
	return err
}

func goCommand(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
