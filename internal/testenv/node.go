package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// NodeDir returns the folder that holds our scripts for Node and, in
// node_modules, the packages that they use. It calls [Missing] unless those and
// Node 26 or later are installed.
func NodeDir(t testing.TB) string {
	t.Helper()
	return Packages(t, "interop/node")
}

// Packages is [NodeDir] for another folder of the checkout.
func Packages(t testing.TB, folder string) string {
	t.Helper()
	dir := filepath.Join(Root(t), folder)
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		Missing(t, "the npm packages are not installed: run `npm ci` in "+folder)
	}
	if exec.Command(Program(t, "node"), "-e", "process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)").Run() != nil {
		Missing(t, "the node on the PATH is older than version 26")
	}
	return dir
}

// Node returns a command that runs node in [NodeDir].
func Node(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	dir := NodeDir(t)
	cmd := exec.Command("node", args...)
	cmd.Dir = dir
	return cmd
}
