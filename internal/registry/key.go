package registry

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

const (
	minKeyBytes   = 32
	byteOrderMark = "\ufeff"
)

// Key seals credentials with AES-256-GCM.
type Key struct{ aead cipher.AEAD }

// NewKey derives a key from the content of an operator's key file, whatever
// white space an editor has put around it.
func NewKey(secret []byte) (*Key, error) {
	secret = bytes.TrimSpace(bytes.TrimPrefix(secret, []byte(byteOrderMark)))
	if len(secret) < minKeyBytes {
		return nil, fmt.Errorf("a key needs at least %d random characters: make one with `openssl rand -base64 32`", minKeyBytes)
	}
	derived, err := hkdf.Key(sha256.New, secret, nil, "fleetgraph registry credentials", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead}, err
}

// binding keeps whoever can edit the document from pointing credentials at another host.
func (c *Cluster) binding() []byte { return []byte(c.ID + "\x00" + c.Host) }

func (k *Key) seal(c *Cluster) error {
	plain, err := json.Marshal(c.access)
	c.Sealed = k.aead.Seal(nil, nil, plain, c.binding())
	return err
}

func (k *Key) open(c *Cluster) error {
	plain, err := k.aead.Open(nil, nil, c.Sealed, c.binding())
	if err != nil || json.Unmarshal(plain, &c.access) != nil {
		return fmt.Errorf("the key of --state-key-file does not open the credentials of cluster %q: it is the wrong key, or the entry was edited", c.Name)
	}
	return nil
}
