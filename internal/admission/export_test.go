package admission

// StreamBytes is the estimate for an idle stream.
const StreamBytes = streamBytes

// Waiting returns how many operations wait for memory.
func (c *Controller) Waiting() int64 { return c.waiting.Load() }

// StreamBytes returns what the caller's streams hold.
func (a *Account) StreamBytes() int64 { return a.streamBytes.Load() }
