package peer

import (
	"testing"
)

func TestLoopbackAddress(t *testing.T) {
	for addr, want := range map[string]string{
		"127.0.0.1:0": "127.0.0.1:0", "localhost:80": "127.0.0.1:80", "[::1]:80": "[::1]:80",
		":80": "", "0.0.0.0:80": "", "[::]:80": "", "192.0.2.1:80": "", "host.example:80": "", "127.0.0.1": "",
	} {
		if got, err := LoopbackAddress(addr); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", addr, got, err, want)
		}
	}
}
