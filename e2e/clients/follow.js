/** @import { Client as SocketClient } from "graphql-ws" */
/** @import { Client as EventClient } from "graphql-sse" */

const query = `subscription ($filter: Filter, $since: String) {
  pods(filter: $filter, since: $since) {
    reset synced cursor
    changes { type id object { name statusText } }
  }
}`;

/**
 * @typedef {{ name: string, statusText: string }} Pod
 * @typedef {{ type: string, id: string, object: Pod }} Change
 * @typedef {{ reset: boolean, synced: boolean, cursor: string, changes: Change[] }} Payload
 */

/**
 * Keeps a namespace's pods current, and shows them whenever they are whole.
 * @param {SocketClient | EventClient} client
 * @param {string} namespace
 * @param {(pods: Pod[], payload: Payload) => void} show
 */
export async function followPods(client, namespace, show) {
  const pods = new Map();
  // Both libraries send these variables again when they reconnect.
  const variables = { filter: { namespaces: [namespace] }, since: /** @type {string | null} */ (null) };
  for await (const { data, errors } of client.iterate({ query, variables })) {
    if (!data) throw new Error(errors?.[0].message);
    const payload = /** @type {Payload} */ (data.pods);
    if (payload.reset) pods.clear();
    for (const { type, id, object } of payload.changes) {
      if (type === "DELETED" || type === "LEFT") pods.delete(id);
      else pods.set(id, object);
    }
    variables.since = payload.cursor;
    if (payload.synced) show([...pods.values()], payload);
  }
}
