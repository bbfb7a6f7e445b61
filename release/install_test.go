package main

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// run builds as a release does, so that all these tests share one compilation.
func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// servesTheDemo runs the one program in dir with an empty home and no PATH.
func servesTheDemo(t *testing.T, dir string) (program string) {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(dir, "kedge*"))
	if len(found) != 1 {
		t.Fatalf("installed %v", found)
	}
	home := t.TempDir()
	server := exec.Command(found[0], "serve", "--demo", "--listen", "127.0.0.1:0")
	server.Dir, server.Env = home, []string{"HOME=" + home, "LocalAppData=" + home}
	url := testenv.Serve(t, server).URL
	out := run(t, home, []string{"XDG_STATE_HOME=" + home}, found[0], "call", url, "run_query", "sql=SELECT city FROM accounts WHERE id = 2")
	if !strings.Contains(out, "Lübeck") {
		t.Errorf("got %s", out)
	}
	return found[0]
}

func TestInstallARelease(t *testing.T) {
	dist := t.TempDir()
	run(t, testenv.Root(t), nil, "go", "run", "-trimpath", "./release", "-o", dist, runtime.GOOS+"/"+runtime.GOARCH)
	program := servesTheDemo(t, dist)
	data, _ := os.ReadFile(program)
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(program)); string(sums) != want {
		t.Errorf("got the sums %q, want %q: %v", sums, want, err)
	}
	if runtime.GOOS != "linux" {
		return
	}
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("it is not statically linked")
	}
}

// TestInstallFromGit installs the last commit, so it finds a file that was never added.
func TestInstallFromGit(t *testing.T) {
	git, root := testenv.Program(t, "git"), testenv.Root(t)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("this copy is not a git repository")
	}
	clone, bin := t.TempDir(), t.TempDir()
	run(t, clone, nil, git, "clone", "--quiet", "--depth=1", "file://"+filepath.ToSlash(root), ".")
	commit := run(t, clone, nil, git, "describe", "--tags", "--always", "--abbrev=12")
	run(t, clone, []string{"GOBIN=" + bin}, "go", "install", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "./cmd/kedge")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	if version := run(t, bin, nil, servesTheDemo(t, bin), "version"); !strings.Contains(version, strings.TrimSpace(commit)) {
		t.Errorf("commit %s calls itself %s", commit, version)
	}
}

func TestInstallInAnotherModule(t *testing.T) {
	const module = "github.com/kedge-mcp/kedge"
	dir, root := t.TempDir(), testenv.Root(t)
	if err := os.CopyFS(dir, os.DirFS("testdata/greeter")); err != nil {
		t.Fatal(err)
	}
	sums, err := os.ReadFile(filepath.Join(root, "go.sum")) // with which nothing is fetched
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	run(t, dir, nil, "go", "mod", "init", "example.com/greeter")
	run(t, dir, nil, "go", "mod", "edit", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	if out := run(t, dir, nil, "go", "run", "-mod=mod", "-trimpath", "."); out != "Hi Ada\n" && !strings.HasSuffix(out, "\nHi Ada\n") {
		t.Errorf("got %q", out)
	}
	deps := run(t, dir, nil, "go", "list", "-deps", ".")
	for _, heavy := range []string{"opentelemetry", "prometheus", "redis", "sqlite", "pgx", "jwx", "cobra"} {
		if strings.Contains(deps, heavy) {
			t.Errorf("it compiles %s", heavy)
		}
	}
}
