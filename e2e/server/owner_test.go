package server_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// getVariable makes the test binary a client, which prints the status and body of one URL.
const getVariable = "FLEETGRAPH_TEST_GET"

func init() {
	url := os.Getenv(getVariable)
	if url == "" {
		return
	}
	response, err := http.Get(url)
	if err != nil {
		panic(err)
	}
	body, err := io.ReadAll(response.Body)
	fmt.Print(response.StatusCode, " ", string(body), err, response.Body.Close())
	os.Exit(0)
}

// getAs fetches a URL from a process of an account.
func getAs(t *testing.T, uid int, url string) string {
	t.Helper()
	client := exec.CommandContext(t.Context(), "/proc/self/exe")
	client.Env, client.Dir = []string{getVariable + "=" + url}, "/"
	if uid != os.Geteuid() {
		client.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
	}
	out, err := client.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// Only root can run a client as another account. Anyone else checks here that their own is
// served, and in internal/peer that it would be refused by a gateway of another.
func TestOnlyTheOwnerIsServedWithoutAuthentication(t *testing.T) {
	t.Parallel()
	wants := map[int]string{os.Geteuid(): "^200 "}
	if os.Geteuid() == 0 {
		wants[4242] = "^403 .*uid 4242"
	}
	for _, listen := range []string{"127.0.0.1:0", "[::1]:0"} {
		g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, fixture.Bare(t)), "--listen", listen, "--pprof", listen).Ready(t)
		profiles := regexp.MustCompile(`http://\S+/debug/pprof/`).FindString(g.Log())
		for uid, want := range wants {
			for _, url := range []string{g.URL + "/graphql?query={pods{totalCount}}", g.URL + "/", g.URL + "/metrics", profiles} {
				assert.Regexp(t, want, getAs(t, uid, url), "uid %d, %s", uid, url)
			}
		}
	}
	g := fixture.NewIssuer(t).Gateway(t)
	for uid := range wants {
		assert.Regexp(t, "^401 ", getAs(t, uid, g.URL+"/graphql?query={__typename}"), "with authentication, only the token counts")
	}
}
