/**
 * Tells the Go test what the client now holds under a name.
 * @param {string} name
 * @param {unknown} value
 */
export const report = (name, value) => console.log(JSON.stringify({ name, value }));
