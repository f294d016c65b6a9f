//go:build !linux

package lab

import "syscall"

// childAttributes leaves a child in our process group, where at least Ctrl-C reaches it.
func childAttributes() *syscall.SysProcAttr { return nil }
