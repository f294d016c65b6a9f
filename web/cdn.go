package web

import (
	"encoding/json"
	"html/template"
	"io/fs"
)

// cdn is where a page without the bundle finds GraphiQL.
type cdn struct {
	Style, Workers string
	ImportMap      template.HTML
}

// cdnLinks pins each package to the version that the bundle is built from.
func cdnLinks(files fs.FS) (cdn, error) {
	text, err := fs.ReadFile(files, "package.json")
	if err != nil {
		return cdn{}, err
	}
	var manifest struct{ Dependencies, DevDependencies map[string]string }
	if err := json.Unmarshal(text, &manifest); err != nil {
		return cdn{}, err
	}
	at := func(name string) string { return "https://esm.sh/" + name + "@" + manifest.Dependencies[name] }

	// "standalone" bundles a package's dependencies, except the "external" ones,
	// of which the page must hold a single copy.
	importMap, err := json.Marshal(map[string]map[string]string{"imports": {
		"react":             at("react"),
		"react/":            at("react") + "/",
		"react-dom":         at("react-dom") + "?external=react",
		"react-dom/client":  at("react-dom") + "/client?external=react",
		"graphql":           at("graphql"),
		"graphql-ws":        at("graphql-ws") + "?external=graphql",
		"graphiql":          at("graphiql") + "?standalone&external=react,react-dom,graphql,@graphiql/react",
		"@graphiql/toolkit": at("@graphiql/toolkit") + "?standalone&external=graphql",
		"@graphiql/react": at("@graphiql/react") + "?standalone&external=react,react-dom,graphql,@graphiql/toolkit,@emotion/is-prop-valid" +
			"&deps=monaco-editor@" + manifest.DevDependencies["monaco-editor"],
		// An optional dependency of the animation library, which GraphiQL does not need.
		"@emotion/is-prop-valid": "data:text/javascript,",
	}})
	return cdn{
		Style:     at("graphiql") + "/dist/style.css",
		Workers:   at("graphiql") + "/setup-workers/esm.sh",
		ImportMap: template.HTML(importMap),
	}, err
}
