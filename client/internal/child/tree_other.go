//go:build !unix && !windows

package child

import (
	"errors"
	"os/exec"
)

type tree struct{}

func startTree(*exec.Cmd) (*tree, error) { return nil, errors.ErrUnsupported }

func (*tree) interrupt() bool { return false }

func (*tree) kill() {}
