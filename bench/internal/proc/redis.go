package proc

import (
	"bufio"
	"errors"
	"strings"
)

// StartRedis starts an empty redis-server on the Other core, and returns its URL.
func (l *Lab) StartRedis() (*Process, string, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, "", err
	}
	host, port, _ := strings.Cut(address, ":")
	p, err := l.start(l.Other, "redis-server", "--bind", host, "--port", port, "--save", "", "--dir", l.Dir)
	if err != nil {
		return nil, "", err
	}
	for log := bufio.NewScanner(p.Stdout); log.Scan(); {
		if strings.Contains(log.Text(), "Ready to accept connections") {
			return p, "redis://" + address, nil
		}
	}
	p.Stop()
	return nil, "", errors.New("redis-server did not start; is it installed?")
}
