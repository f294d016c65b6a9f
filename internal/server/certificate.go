package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

// reloadInterval is the least time between two readings of a certificate's files.
const reloadInterval = time.Second

// certificate is a key pair that is reloaded when its files change, so that a renewal needs no restart.
// Kubernetes' reloaders (certwatcher, dynamiccertificates) read the files themselves, and fail on a byte-order mark.
type certificate struct {
	certFile, keyFile string
	pair              atomic.Pointer[tls.Certificate]
	// text is what the files last held, valid or not, so that each failure is reported once.
	text secret.Value
}

func newTLSConfig(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile}
	if err := c.load(); err != nil {
		return nil, fmt.Errorf("--tls-cert-file and --tls-key-file: %w", err)
	}
	reload := rate.Sometimes{Interval: reloadInterval}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		reload.Do(func() {
			// The two files are seldom replaced in the same instant.
			if err := c.load(); err != nil {
				log.Warn("the TLS files changed but cannot be used; the last certificate stays", "cause", err)
			}
		})
		return c.pair.Load(), nil
	}}, nil
}

func (c *certificate) load() error {
	cert, certErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	text := secret.New(string(cert) + "\n" + string(key))
	if text == c.text {
		return nil
	}
	c.text = text
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(textfile.TrimBOM(cert), textfile.TrimBOM(key))
	if err == nil {
		c.pair.Store(&pair)
	}
	return err
}
