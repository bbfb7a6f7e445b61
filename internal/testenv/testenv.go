// Package testenv gives tests the real programs that they run against.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test, since something that it needs is not installed. With
// KEDGE_TEST_ALL set, as it is in CI, the test fails instead.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("KEDGE_TEST_ALL") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Program returns the path of the named program, or calls [Missing].
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not on the PATH")
	}
	return path
}
