package server

import (
	"bytes"
	"crypto/tls"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

// writeKeyPair writes a new key pair for a host, each file after a prefix.
func writeKeyPair(t *testing.T, dir, host, prefix string) (certFile, keyFile string) {
	t.Helper()
	certText, keyText, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	require.NoError(t, err)
	certFile, keyFile = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	require.NoError(t, os.WriteFile(certFile, append([]byte(prefix), certText...), 0o600))
	require.NoError(t, os.WriteFile(keyFile, append([]byte(prefix), keyText...), 0o600))
	return certFile, keyFile
}

func TestCertificateFollowsItsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		certFile, keyFile := writeKeyPair(t, dir, "first.example", byteOrderMark)
		_, err := tls.LoadX509KeyPair(certFile, keyFile)
		require.Error(t, err, "the standard loader, which Kubernetes' reloaders use, now takes a byte-order mark")

		var log bytes.Buffer
		config, err := newTLSConfig(certFile, keyFile, slog.New(slog.NewTextHandler(&log, nil)))
		require.NoError(t, err)
		served := func() []string {
			time.Sleep(reloadInterval)
			pair, err := config.GetCertificate(nil)
			require.NoError(t, err)
			return pair.Leaf.DNSNames
		}
		assert.Contains(t, served(), "first.example")

		require.NoError(t, os.WriteFile(keyFile, []byte("half written"), 0o600))
		assert.Contains(t, served(), "first.example")
		assert.Contains(t, served(), "first.example")
		assert.Equal(t, 1, strings.Count(log.String(), "cannot be used"))

		writeKeyPair(t, dir, "second.example", "")
		assert.Contains(t, served(), "second.example")
	})
}
