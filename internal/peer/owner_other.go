//go:build !linux && !darwin

package peer

import (
	"errors"
	"runtime"
)

func owner(socket) (int, error) {
	return 0, errors.New("the owner of a socket can be determined on Linux and macOS, but not on " + runtime.GOOS)
}
