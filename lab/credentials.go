package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
)

const (
	certFile  = "tls.crt"
	keyFile   = "tls.key"
	tokenFile = "tokens.csv"
	userCount = 4
)

// UserGroup is the group that all of a cluster's Users are in.
const UserGroup = "lab-users"

// User is an identity that the API server knows by its bearer token. Names are the same in every cluster
// (user-1 to user-4); tokens are not.
type User struct{ Name, Token string }

// ConfigFor returns a client configuration that acts as the user.
func (c *Cluster) ConfigFor(user User) *rest.Config {
	config := rest.CopyConfig(c.Config)
	config.BearerToken = user.Token
	return config
}

// writeTokens makes the users, and returns the administrator's token.
func (c *Cluster) writeTokens() (string, error) {
	admin := rand.Text()
	lines := admin + ",admin,admin,system:masters\n"
	for i := range userCount {
		user := User{Name: fmt.Sprintf("user-%d", i+1), Token: rand.Text()}
		c.Users = append(c.Users, user)
		lines += fmt.Sprintf("%s,%s,%[2]s,%s\n", user.Token, user.Name, UserGroup)
	}
	return admin, os.WriteFile(c.path(tokenFile), []byte(lines), 0o600)
}

// writeKeyPair makes a cluster's one self-signed certificate, and returns it. It is the authority, every
// server's certificate and the aggregator's client certificate; its key also signs service account tokens.
func writeKeyPair(dir string) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "lab"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return certPEM, errors.Join(
		os.WriteFile(filepath.Join(dir, certFile), certPEM, 0o600),
		os.WriteFile(filepath.Join(dir, keyFile), keyPEM, 0o600),
	)
}

func (c *Cluster) servingFlags() []string {
	return []string{"--tls-cert-file=" + c.path(certFile), "--tls-private-key-file=" + c.path(keyFile)}
}
