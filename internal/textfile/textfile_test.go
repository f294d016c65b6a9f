package textfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecode(t *testing.T) {
	for _, content := range []string{"é", "\ufeffé", "\xff\xfe\xe9\x00", "\xfe\xff\x00\xe9"} {
		text, err := Decode("file", []byte(content))
		require.NoError(t, err)
		assert.Equal(t, "é", string(text), "%q", content)
	}
	_, err := Decode("file", []byte("caf\xe9"))
	require.EqualError(t, err, "file: encoding: invalid UTF-8; save it as UTF-8")
}

func TestTrimmingKeepsOtherBytes(t *testing.T) {
	const text = "\ufeff \xff\n\ufeffb\ufeff\n"
	assert.Equal(t, " \xff\n\ufeffb\ufeff\n", string(TrimBOM([]byte(text))))
	assert.Equal(t, "\xff\n\ufeffb\ufeff", Trim(text))
	assert.Equal(t, " \xff\nb\ufeff\n", StripMarks(text))
}
