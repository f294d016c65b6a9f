package client

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWatchTellsSilenceFromQuietAndFromASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ln := Piped()
		var tries atomic.Int32
		gateway := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			send := func(text string) {
				w.Header().Set("Content-Type", mediaEvents)
				_, _ = fmt.Fprint(w, text)
				_ = http.NewResponseController(w).Flush()
			}
			const answer = "event: next\ndata: {\"data\":{\"pods\":{\"count\":1}}}\n\n"
			switch tries.Add(1) {
			case 1:
				send(answer)
				for range 20 {
					time.Sleep(15 * time.Second)
					send(":\n\n")
				}
			case 2: // Not even a header comes.
			default:
				send(answer + "event: complete\ndata:\n\n")
			}
			time.Sleep(time.Hour)
		})}
		go func() { _ = gateway.Serve(ln) }()

		r, err := Prepare(schema, Input{Document: `{ pods { count } }`, Watch: true})
		require.NoError(t, err)
		start := time.Now()
		var broke []time.Duration
		require.NoError(t, c.Watch(t.Context(), r, func(*Answer) error { time.Sleep(time.Minute); return nil }, func(cause error) {
			assert.ErrorContains(t, cause, errSilent.Error())
			broke = append(broke, time.Since(start))
		}))
		require.Len(t, broke, 2)
		assert.GreaterOrEqual(t, broke[0], 20*15*time.Second+maxSilence, "after the last ping")
		assert.Equal(t, reconnectBackoff.Duration+maxSilence, broke[1]-broke[0])

		require.NoError(t, gateway.Close())
		time.Sleep(time.Hour) // The handlers end.
	})
}
