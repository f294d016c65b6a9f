package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func parseRequiredClaims(pairs []string) (map[string]string, error) {
	required := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--oidc-required-claim %q: want KEY=VALUE, such as hd=example.com", pair)
		}
		if _, repeated := required[key]; repeated {
			return nil, fmt.Errorf("--oidc-required-claim names %q twice, and a claim has one value", key)
		}
		required[key] = value
	}
	return required, nil
}

// identity returns whom the claims of a verified token stand for.
func (v *oidcVerifier) identity(claims map[string]any) (Identity, error) {
	for _, key := range slices.Sorted(maps.Keys(v.required)) {
		if value, isString := claims[key].(string); !isString || value != v.required[key] {
			return Identity{}, unauthenticated("the token's claim %q is missing, or is not the string that this gateway requires", key)
		}
	}
	user, err := userOf(claims, cmp.Or(v.opts.OIDC.UserClaim, "sub"))
	if err != nil {
		return Identity{}, err
	}
	groups, err := groupsOf(claims, cmp.Or(v.opts.OIDC.GroupsClaim, "groups"))
	if err != nil {
		return Identity{}, err
	}
	return Identity{User: user, Groups: append(slices.DeleteFunc(groups, reserved), authenticatedGroup)}, nil
}

func userOf(claims map[string]any, claim string) (string, error) {
	user, _ := claims[claim].(string)
	switch verified, stated := claims["email_verified"]; {
	case user == "":
		return "", unauthenticated("the token has no claim %q that names a user", claim)
	case reserved(user):
		return "", unauthenticated("an issuer cannot vouch for a name that starts with system: or kubeadm:, which are the clusters' own")
	case claim == "email" && stated && verified != true:
		return "", unauthenticated("the token's email address is not verified")
	}
	return user, nil
}

func groupsOf(claims map[string]any, claim string) (names []string, _ error) {
	if claims[claim] == nil {
		// OpenID Connect Core 5.6.2 names such claims in _claim_names. Entra ID says hasgroups where even that would be too long.
		elsewhere, _ := claims["_claim_names"].(map[string]any)
		if elsewhere[claim] != nil || claim == "groups" && claims["hasgroups"] == true {
			return nil, unauthenticated("the issuer left the claim %q out of the token, to be fetched as a distributed claim, "+
				"which the gateway does not do: have the issuer put fewer groups in its tokens", claim)
		}
		return nil, nil
	}
	groups, isList := claims[claim].([]any)
	if !isList {
		groups = []any{claims[claim]}
	}
	for _, group := range groups {
		name, ok := group.(string)
		if !ok {
			return nil, unauthenticated("the token's claim %q is not a list of names", claim)
		}
		names = append(names, name)
	}
	return names, nil
}
