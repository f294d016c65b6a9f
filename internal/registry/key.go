package registry

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

const minKeyBytes = 32

// Key seals credentials with AES-256-GCM.
type Key struct{ aead cipher.AEAD }

// NewKey derives a key from the bytes of an operator's key file, which may be binary.
// It ignores the white space and byte-order mark that an editor may add.
func NewKey(content secret.Value) (*Key, error) {
	material := []byte(textfile.Trim(content.Reveal()))
	if len(material) < minKeyBytes {
		return nil, fmt.Errorf("a key needs at least %d random characters: make one with `openssl rand -base64 32`", minKeyBytes)
	}
	derived, err := hkdf.Key(sha256.New, material, nil, "fleetgraph registry credentials", 32)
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

// binding is the associated data. It keeps anyone who can edit the document from pointing credentials at another host.
func (c *Cluster) binding() []byte { return []byte(c.ID + "\x00" + c.Host) }

func (k *Key) seal(c *Cluster) { c.Sealed = k.aead.Seal(nil, nil, c.settings.Reveal(), c.binding()) }

func (k *Key) open(c *Cluster) error {
	plain, err := k.aead.Open(nil, nil, c.Sealed, c.binding())
	if err != nil || json.Unmarshal(plain, &c.settings) != nil {
		return fmt.Errorf("the key of --state-key-file does not open the credentials of cluster %q: it is the wrong key, or the entry was edited", c.Name)
	}
	return nil
}
