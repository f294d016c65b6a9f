package peer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// owner asks sock_diag(7), which finds one socket in constant time. Sandboxes
// and kernels without inet_diag lack that, and have their socket tables read.
func owner(s socket) (int, error) {
	uid, err := diagOwner(s)
	if err == nil || errors.Is(err, errNoSocket) {
		return uid, err
	}
	return procOwner(s)
}

// The structures of linux/inet_diag.h.
type (
	diagSocketID struct {
		// The ports are big-endian.
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      [2]uint32
	}
	diagRequest struct {
		Header                         unix.NlMsghdr
		Family, Protocol, Extension, _ uint8
		States                         uint32
		ID                             diagSocketID
	}
	diagReply struct {
		Header                                     unix.NlMsghdr
		Family, State, Timer, Retransmits          uint8
		ID                                         diagSocketID
		Expires, ReadQueue, WriteQueue, UID, Inode uint32
	}
	diagError struct {
		Header unix.NlMsghdr
		// Errno is negative.
		Errno int32
	}
)

const (
	anyState = ^uint32(0)
	noCookie = ^uint32(0)
)

func diagOwner(s socket) (int, error) {
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: anyState}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if s.local.Addr().Is4() {
		// This also finds an IPv6 socket that is connected to a mapped address.
		request.Family = unix.AF_INET
	}
	id := &request.ID
	id.Cookie = [2]uint32{noCookie, noCookie}
	binary.BigEndian.PutUint16(id.SourcePort[:], s.local.Port())
	binary.BigEndian.PutUint16(id.DestinationPort[:], s.remote.Port())
	copy(id.Source[:], s.local.Addr().AsSlice())
	copy(id.Destination[:], s.remote.Addr().AsSlice())

	reply, err := exchange(request)
	if err != nil {
		return 0, fmt.Errorf("sock_diag: %w", err)
	}
	// Without a match the kernel offers a listener on the port. A socket that
	// has been closed has no inode, and may be reported as root's.
	if reply.ID.DestinationPort != id.DestinationPort || reply.Inode == 0 {
		return 0, errNoSocket
	}
	return int(reply.UID), nil
}

func exchange(request diagRequest) (reply diagReply, _ error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return reply, err
	}
	defer func() { _ = unix.Close(fd) }()
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return reply, err
	}
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return reply, err
	}
	// The kernel has answered by the time that the request is sent.
	message = make([]byte, 1024)
	size, _, err := unix.Recvfrom(fd, message, unix.MSG_DONTWAIT)
	if err != nil {
		return reply, err
	}
	var failure diagError
	if _, err := binary.Decode(message[:size], binary.NativeEndian, &failure); err != nil {
		return reply, err
	}
	if failure.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		// ENOENT stands for a missing socket and for a missing kernel module alike.
		return reply, unix.Errno(-failure.Errno)
	}
	_, err = binary.Decode(message[:size], binary.NativeEndian, &reply)
	return reply, err
}

func procOwner(s socket) (int, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	//nolint:staticcheck // They are deprecated in favour of sock_diag, which has been tried.
	for _, read := range []func() (procfs.NetTCP, error){proc.NetTCP, proc.NetTCP6} {
		table, err := read()
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return 0, err
		}
		for _, line := range table {
			local, _ := netip.AddrFromSlice(line.LocalAddr)
			remote, _ := netip.AddrFromSlice(line.RemAddr)
			found := newSocket(netip.AddrPortFrom(local, uint16(line.LocalPort)), netip.AddrPortFrom(remote, uint16(line.RemPort)))
			if found == s && line.Inode != 0 {
				return int(line.UID), nil
			}
		}
	}
	return 0, errNoSocket
}
