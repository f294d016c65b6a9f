package peer

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These follow XNU's declarations field by field, which are packed to four bytes.
type (
	xinpgen struct {
		Len, Count        uint32
		Generation, SoGen uint64
	}
	xinpcb struct {
		Len, Kind                 uint32
		Inpp                      uint64
		ForeignPort, LocalPort    [2]byte
		Ppcb, GenCount            uint64
		Flags, Flow               uint32
		VFlag, TTL, Protocol, Pad uint8
		Foreign, Local            [16]byte
		Rest                      [24]byte
	}
	xsocket struct {
		Len, Kind                               uint32
		So                                      uint64
		Type, Pad                               int16
		Options                                 uint32
		Linger, State                           int16
		Pcb                                     uint64
		Protocol, Family                        int32
		QLen, IncQLen, QLimit, Timeo, Err, Pad2 int16
		Pgid, OOBMark, UID, LastPid, EPid       uint32
		Rest                                    [28]byte
	}
)

func encode[T any](record T) []byte {
	encoded, err := binary.Append(nil, binary.LittleEndian, record)
	if err != nil {
		panic(err)
	}
	return append(encoded, make([]byte, -len(encoded)&7)...)
}

func between(local, remote string) socket {
	return socket{netip.MustParseAddrPort(local), netip.MustParseAddrPort(remote)}
}

func listed(s socket, protocol int32, uid uint32) []byte {
	pcb := xinpcb{Len: uint32(binary.Size(xinpcb{})), Kind: 0x10, VFlag: 2, Local: s.local.Addr().As16(), Foreign: s.remote.Addr().As16()}
	if s.local.Addr().Is4() {
		pcb.VFlag = 1
		clear(pcb.Local[:12])
		clear(pcb.Foreign[:12])
	}
	binary.BigEndian.PutUint16(pcb.LocalPort[:], s.local.Port())
	binary.BigEndian.PutUint16(pcb.ForeignPort[:], s.remote.Port())
	tcpcb := [51]uint32{204, 0x20}
	return slices.Concat(encode(pcb), encode(xsocket{Len: uint32(binary.Size(xsocket{})), Kind: 1, Protocol: protocol, UID: uid}), encode(tcpcb))
}

var (
	client4, server4 = between("127.0.0.1:50000", "127.0.0.1:8080"), between("127.0.0.1:8080", "127.0.0.1:50000")
	client6, gone    = between("[::1]:50000", "[::1]:8080"), between("127.0.0.1:50001", "127.0.0.1:8080")

	sampleList = slices.Concat(
		encode(xinpgen{Len: 24, Count: 16}),
		listed(server4, 6, 501), listed(gone, 0, 0), listed(client4, 6, 502), listed(client6, 6, 503),
		encode(xinpgen{Len: 24, Count: 1}))
)

func TestMacOSListNamesEachEndsOwner(t *testing.T) {
	for s, want := range map[socket]int{server4: 501, client4: 502, client6: 503} {
		uid, err := pcbOwner(sampleList, s)
		require.NoError(t, err)
		assert.Equal(t, want, uid)
	}
	for _, s := range []socket{gone, between("127.0.0.2:50000", "127.0.0.1:8080")} {
		_, err := pcbOwner(sampleList, s)
		assert.ErrorIs(t, err, errNoSocket)
	}
	for size := range sampleList {
		uid, err := pcbOwner(sampleList[:size], client6)
		assert.True(t, err != nil || uid == 503, "cut at %d", size)
	}
}

func FuzzMacOSList(f *testing.F) {
	f.Add(sampleList)
	f.Fuzz(func(t *testing.T, list []byte) {
		if _, err := pcbOwner(list, client4); err == nil {
			require.GreaterOrEqual(t, len(list), inpEnd+soEnd)
		}
	})
}
