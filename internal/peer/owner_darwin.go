package peer

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// owner reads the kernel's list of TCP sockets, as netstat does.
func owner(s socket) (int, error) {
	for tries := 1; ; tries++ {
		list, err := unix.SysctlRaw("net.inet.tcp.pcblist_n")
		if err == nil {
			return pcbOwner(list, s)
		}
		// The list can outgrow the size that the kernel gave for it a moment before.
		if !errors.Is(err, unix.ENOMEM) || tries == 5 {
			return 0, fmt.Errorf("sysctl net.inet.tcp.pcblist_n: %w", err)
		}
	}
}
