//go:build !linux

package proc

import (
	"errors"
	"os/exec"
)

var errLinuxOnly = errors.New("the benchmarks run on Linux only: they pin processes to cores and read their CPU clocks")

func allowedCores() ([]string, error) { return nil, errLinuxOnly }

func dieWithParent(*exec.Cmd) {}
