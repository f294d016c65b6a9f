package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"

	"github.com/fleetgraph/fleetgraph/resolvers"
)

// dashboardSources returns the text of the dashboard's files that have an extension, by path.
func dashboardSources(t *testing.T, extension string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, fs.WalkDir(dashboardFiles, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != extension {
			return err
		}
		text, err := dashboardFiles.ReadFile(name)
		texts[name] = string(text)
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

func TestDashboardQueriesAreValidAndUsed(t *testing.T) {
	schema := resolvers.NewSchema(resolvers.Options{}).Schema()
	var valid, loaded []string
	names, err := fs.Glob(dashboardFiles, "dashboard/queries/*")
	require.NoError(t, err)
	for _, name := range names {
		_, errs := gqlparser.LoadQueryWithRules(schema, getDashboard("/"+name, "").Body.String(), nil)
		assert.Empty(t, errs, name)
		valid = append(valid, name)
	}
	load := regexp.MustCompile(`\bload\("(.+?)"\)`)
	for _, module := range dashboardSources(t, ".js") {
		for _, match := range load.FindAllStringSubmatch(module, -1) {
			loaded = append(loaded, "dashboard/queries/"+match[1]+".graphql")
		}
	}
	assert.ElementsMatch(t, valid, loaded)
}

func getDashboard(target, etag string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	r.Header.Set("If-None-Match", etag)
	Dashboard(w, r)
	return w
}

func TestDashboardImportsOnlyItsOwnModules(t *testing.T) {
	imports := regexp.MustCompile(`(?m)^import .*"(.+)";$`)
	for name, module := range dashboardSources(t, ".js") {
		for _, match := range imports.FindAllStringSubmatch(module, -1) {
			require.True(t, strings.HasPrefix(match[1], "."), "%s imports %s", name, match[1])
			served := getDashboard(path.Join("/", path.Dir(name), match[1]), "")
			assert.Contains(t, served.Header().Get("Content-Type"), "text/javascript", "%s imports %s", name, match[1])
		}
	}
}

func TestDashboardPaths(t *testing.T) {
	for target, want := range map[string]int{
		"/":                     http.StatusOK,
		"/dashboard/":           http.StatusFound,
		"/dashboard/index.html": http.StatusFound,
		"/dashboard/views":      http.StatusNotFound,
		"/dashboard/missing.js": http.StatusNotFound,
	} {
		assert.Equal(t, want, getDashboard(target, "").Code, target)
	}
	page := getDashboard("/", "").Header()
	assert.Contains(t, page.Get("Content-Security-Policy"), "default-src 'none'")
	assert.NotContains(t, page.Get("Content-Security-Policy"), "unsafe")
	assert.Equal(t, http.StatusNotModified, getDashboard("/", page.Get("ETag")).Code)
	assert.Equal(t, http.StatusOK, getDashboard("/dashboard/main.js", page.Get("ETag")).Code)
}
