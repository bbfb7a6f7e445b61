//go:build !linux

package proc

import (
	"errors"
	"os/exec"
	"time"
)

var errLinuxOnly = errors.New("the benchmarks run on Linux only: they pin processes to cores and read their CPU clocks")

func allowedCores() ([]string, error) { return nil, errLinuxOnly }

func cpuOf(int) (time.Duration, error) { return 0, errLinuxOnly }

func dieWithParent(*exec.Cmd) {}
