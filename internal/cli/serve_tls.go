package cli

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"
)

// certificateAge is how long a certificate is used before its files are read again.
const certificateAge = time.Minute

// A certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
}

func newTLSConfig(certFile, keyFile string) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile}
	return &tls.Config{GetCertificate: c.get}, c.load()
}

func (c *certificate) load() error {
	c.read = time.Now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.current = &pair
	}
	return err
}

// get keeps the pair that it has while the files hold none, as halfway through a renewal.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) >= certificateAge {
		if err := c.load(); err != nil {
			slog.Warn("--tls-cert and --tls-key cannot be read again; the earlier certificate stays in use", "error", err)
		}
	}
	return c.current, nil
}
