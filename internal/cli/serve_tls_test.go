package cli

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// issue writes a new certificate and its key.
func issue(t *testing.T, serial int64, certFile, keyFile string) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certErr, keyErr,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		cert, key := filepath.Join(dir, "cert"), filepath.Join(dir, "key")
		issue(t, 1, cert, key)
		config, err := newTLSConfig(cert, key)
		if err != nil {
			t.Fatal(err)
		}
		servesSoon := func(want int64) {
			t.Helper()
			time.Sleep(certificateAge)
			if got, err := config.GetCertificate(nil); err != nil || got.Leaf.SerialNumber.Int64() != want {
				t.Errorf("certificate %d is not served: %v", want, err)
			}
		}
		issue(t, 2, cert, filepath.Join(dir, "a key that has yet to be moved"))
		servesSoon(1)
		issue(t, 3, cert, key)
		servesSoon(3)
	})
}
