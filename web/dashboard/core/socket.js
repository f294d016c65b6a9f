// The one connection to the gateway, in the graphql-transport-ws protocol. It reconnects, and starts its operations again.
import { savedToken, saveToken } from "./token.js";

/**
 * @typedef {{ message: string, path?: (string | number)[], extensions?: { code?: string } }} Fault
 * @typedef {{ data?: unknown, errors?: Fault[], extensions?: { patch?: import("./patch.js").Step[] } }} Response
 * @typedef {object} Operation
 * @property {{ query: string, variables: object }} request
 * @property {(response: Response, first: boolean) => void} next `first` is set again after a reconnect.
 * @property {(errors: Fault[]) => void} end
 */

const tokenRefused = 4403;
const pingInterval = 10_000;
const longestPause = 10_000;

export const connection = {
  /** @type {"connecting" | "live" | "lost" | "signedOut"} */
  state: "connecting",
  /** How often it has become live. */
  openings: 0,
  /** When the gateway was last heard. */
  heardAt: 0,
  /** Why the connection was lost, or the token is no longer held. */
  reason: "",
  onchange() {},
};

/** @type {Map<string, Operation & { answered: boolean }>} */
const operations = new Map();
/** @type {WebSocket | undefined} */
let socket;
let lastID = 0;
let failures = 0;
let awaitingWord = false;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

/** Opens the connection with the saved token, in place of any that is open. */
export function connect() {
  drop();
  if (connection.state !== "lost") become("connecting");
  const token = savedToken();
  socket = new WebSocket(new URL("graphql", location.href).href.replace(/^http/, "ws"), "graphql-transport-ws");
  socket.onopen = () => send({ type: "connection_init", payload: token ? { Authorization: `Bearer ${token}` } : {} });
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = ({ code, reason }) => {
    if (code !== tokenRefused) lose(reason);
    else if (!token) signOut("");
    else signOut(reason.replace(/^(UNAUTHENTICATED: )?/, connection.state === "connecting" ? "The token was refused: " : "Your session has ended: "));
  };
  awaitingWord = false;
  timer = setInterval(probe, pingInterval);
}

/** @param {string} reason */
export function signOut(reason) {
  drop();
  saveToken("");
  become("signedOut", reason);
}

/**
 * Runs an operation until it ends, or the returned function is called.
 * @param {Operation} operation
 */
export function start(operation) {
  const id = String(++lastID);
  operations.set(id, { ...operation, answered: false });
  if (connection.state === "live") send({ type: "subscribe", id, payload: operation.request });
  return () => {
    if (operations.delete(id) && connection.state === "live") send({ type: "complete", id });
  };
}

/** @param {{ type: "connection_ack" | "ping" | "pong" } | { type: "next", id: string, payload: Response } | { type: "error" | "complete", id: string, payload?: Fault[] }} message */
function receive(message) {
  connection.heardAt = Date.now();
  awaitingWord = false;
  if (message.type === "connection_ack") resume();
  if (message.type === "ping") send({ type: "pong" });
  if (!("id" in message)) return;
  const operation = operations.get(message.id);
  if (!operation) return; // It was stopped while this was on its way.
  if (message.type === "next") {
    operation.next(message.payload, !operation.answered);
    operation.answered = true;
  } else {
    operations.delete(message.id);
    operation.end(message.payload ?? []);
  }
}

function resume() {
  failures = 0;
  connection.openings++;
  become("live");
  for (const [id, operation] of operations) {
    operation.answered = false;
    send({ type: "subscribe", id, payload: operation.request });
  }
}

/** A browser can take minutes to notice a dead network, and would pass old data off as live meanwhile. */
function probe() {
  if (awaitingWord) return lose("it does not answer");
  awaitingWord = true;
  if (connection.state === "live") send({ type: "ping" });
}

/** @param {string} reason */
function lose(reason) {
  drop();
  become("lost", reason);
  // At random, so that the pages of a gateway that restarted do not all come back at once.
  timer = setTimeout(connect, Math.min(500 * 2 ** failures++, longestPause) * (0.5 + Math.random() / 2));
}

function drop() {
  clearTimeout(timer);
  if (!socket) return;
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  socket = undefined;
}

/** @param {typeof connection.state} state */
function become(state, reason = "") {
  Object.assign(connection, { state, reason });
  connection.onchange();
}

/** @param {object} message */
const send = (message) => socket?.send(JSON.stringify(message));
