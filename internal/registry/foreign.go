package registry

import (
	"crypto/sha256"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
)

// Foreign is what may be used of a kubeconfig that someone other than the operator wrote.
type Foreign struct {
	// Config is bound as that of [Registry.Config] is.
	Config    *rest.Config
	Namespace string
	// Digest is equal for kubeconfigs that connect alike, however they are written.
	Digest [sha256.Size]byte
}

// ReadForeign holds a kubeconfig's current context to the rules for a
// registered one, and stores nothing. Its errors never quote the text.
func ReadForeign(text string, allow AllowList) (Foreign, error) {
	if tidy(text) == "" {
		return Foreign{}, errors.New("the kubeconfig is empty")
	}
	var c Cluster
	var faults Faults
	c.connect(ClusterInput{Credentials: &CredentialsInput{Kubeconfig: &text}}, &faults)
	if c.Namespace != "" && len(validation.IsDNS1123Label(c.Namespace)) > 0 {
		faults.bad(fieldKubeconfig, "the context's namespace is not a valid name")
	}
	if len(faults) > 0 {
		return Foreign{}, faults
	}
	encoded, err := json.Marshal([]any{c.Host, c.Namespace, c.access})
	return Foreign{Config: c.config(allow), Namespace: c.Namespace, Digest: sha256.Sum256(encoded)}, err
}
