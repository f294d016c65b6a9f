package cache

import "strings"

// NewIdentity returns a value for [ClusterStatus.Identity], from the UID of the cluster's kube-system
// namespace, which is empty if it is hidden, and a hash of the authority behind its certificate.
func NewIdentity(uid, authority string) string {
	if uid == "" {
		return "ca:" + authority
	}
	return "uid:" + uid + ",ca:" + authority
}

// SameIdentity reports whether two identities are of one cluster. Credentials differ in whether they
// may read the UID, so the UIDs decide where both have one, and the authorities elsewhere.
// An identity that is not known yet is the same as none: check for that first where it matters.
func SameIdentity(a, b string) bool {
	uidA, authorityA, _ := strings.Cut(a, "ca:")
	uidB, authorityB, _ := strings.Cut(b, "ca:")
	if uidA != "" && uidB != "" {
		return uidA == uidB
	}
	return a != "" && b != "" && authorityA == authorityB
}

// HasUID reports whether an identity includes the cluster's UID.
func HasUID(identity string) bool { return strings.HasPrefix(identity, "uid:") }
