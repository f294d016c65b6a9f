import { defineConfig } from "vite";

export default defineConfig({
  server: {
    host: "127.0.0.1",
    // The page then shares an origin with /graphql, so the gateway needs no --allow-origin.
    proxy: { "/graphql": { target: process.env.GATEWAY ?? "http://127.0.0.1:8080", ws: true } },
  },
});
