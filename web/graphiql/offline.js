// The bundle's entry: the app, with the styles and workers that otherwise come from a CDN.
import "graphiql/style.css";
import "./workers.js";
import "./app.js";
