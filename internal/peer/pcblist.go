package peer

import (
	"encoding/binary"
	"net/netip"
)

// macOS lists its sockets as records that start with their length and kind,
// and are padded to eight bytes. Each socket has a struct xinpcb_n
// (netinet/in_pcb.h), and then a struct xsocket_n (sys/socketvar.h). This file
// is built everywhere, so that it is tested everywhere.
const (
	recordHeader            = 8
	kindInpcb, kindSocket   = 0x010, 0x001
	flagIPv4, protocolOfTCP = 0x1, 6

	// Offsets in xinpcb_n.
	inpForeignPort, inpLocalPort, inpFlags, inpForeignAddr, inpLocalAddr, inpEnd = 16, 18, 44, 48, 64, 80
	// Offsets in xsocket_n.
	soProtocol, soUID, soEnd = 36, 64, 68
)

// pcbOwner finds a socket's owner in the value of the sysctl net.inet.tcp.pcblist_n.
func pcbOwner(list []byte, s socket) (int, error) {
	order := binary.LittleEndian
	// The list's own header and trailer have a count in the place of a kind, and are too short to pass for a record.
	for found := false; len(list) >= recordHeader; {
		size, kind := int(order.Uint32(list)), order.Uint32(list[4:])
		if size < recordHeader || size > len(list) {
			break
		}
		// Where the socket is gone, its record is all zeros, which would read as root's.
		if found && kind == kindSocket && size >= soEnd && order.Uint32(list[soProtocol:]) == protocolOfTCP {
			return int(order.Uint32(list[soUID:])), nil
		}
		found = kind == kindInpcb && size >= inpEnd &&
			s == newSocket(pcbAddress(list, inpLocalAddr, inpLocalPort), pcbAddress(list, inpForeignAddr, inpForeignPort))
		list = list[min(len(list), (size+7)&^7):]
	}
	return 0, errNoSocket
}

func pcbAddress(inpcb []byte, addrAt, portAt int) netip.AddrPort {
	addr := netip.AddrFrom16([16]byte(inpcb[addrAt:]))
	if inpcb[inpFlags]&flagIPv4 != 0 {
		addr = netip.AddrFrom4([4]byte(inpcb[addrAt+12:]))
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(inpcb[portAt:]))
}
