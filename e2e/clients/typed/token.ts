// Asks who is calling, over HTTP and over the socket. Usage: token URL TOKEN.
import { connect } from "./client";
import { graphql } from "./gql";

const client = connect(process.argv[2], async () => ({ Authorization: `Bearer ${process.argv[3]}` }));
for (const [name, query] of Object.entries({
  http: graphql(`query Who { viewer { name } }`),
  socket: graphql(`query WhoLive @live { viewer { name } }`),
})) {
  client.watchQuery({ query, fetchPolicy: "no-cache" }).subscribe(({ data, error }) => {
    console.log(JSON.stringify({ name, value: error?.message ?? data?.viewer?.name }));
  });
}
