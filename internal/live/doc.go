// Package live keeps answers current: change streams for lists, and queries
// that run again when something that they read has changed.
//
// A [Hub] follows the cache's logs and wakes only the operations whose topics
// a change touches, so a change that concerns nobody costs the same however
// many are listening. Identical operations by callers with identical rights
// share one execution and its encoded bytes.
//
// Subscribers pull. Nothing is queued for one that is slow, and nothing waits
// for it: a live query skips to the latest answer, and a change stream catches
// up from the cache's log with the changes merged per object, or starts over
// once that log has moved on.
package live
