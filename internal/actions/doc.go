// Package actions holds what goes straight to a cluster and not to the cache:
// the logs of pods, as one answer and as a stream, and the [Writer]'s writes
// and Secret values.
//
// It makes every request in the caller's name, so the cluster itself decides
// what they may do. Pods whose logs are read are found through the caller's view.
package actions
