// Package property has no code, only property tests of filters, orders, groups and statistics by path.
//
// They ask random questions through the schema, of random fleets that keep changing, as callers with random rights who
// all share one cache of columns. The expected answer is worked out row by row from what the same caller gets by
// selecting the fields.
package property
