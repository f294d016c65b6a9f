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
// where that log has moved on or starting over is less work.
//
// Nothing waits for a joiner either. An operation's own goroutine hands it an
// immutable checkpoint, and it works from that in short turns, for which joiners
// queue apart from the streams that are up to date.
package live
