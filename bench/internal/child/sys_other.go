//go:build !linux

package child

import (
	"errors"
	"os"
)

func inherited(int) *os.File { return nil }

func cpu(string) (string, error) { return "", errors.ErrUnsupported }
