package proc

import (
	"bufio"
	"errors"
	"net"
	"strings"
)

// StartRedis starts an empty redis-server on the Other core, and returns its URL.
func (l *Lab) StartRedis() (*Process, string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	free.Close()
	address := free.Addr().String()
	host, port, _ := strings.Cut(address, ":")
	p, err := start(Pinned(l.Other, "redis-server", "--bind", host, "--port", port, "--save", "", "--dir", l.Dir))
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
