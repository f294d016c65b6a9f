package lab

import "syscall"

// childAttributes ties a child's life to ours. Its own process group keeps Ctrl-C from reaching it,
// so that we stop children in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
