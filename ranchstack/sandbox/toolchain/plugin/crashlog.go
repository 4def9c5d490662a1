package main

import (
	"bytes"
	"io"
)

// A crashLog receives a provider's standard error a line at a time. It drops the log and forwards a crash.
type crashLog struct {
	out     io.Writer
	crashed bool
}

func (c *crashLog) Write(line []byte) (int, error) {
	c.crashed = c.crashed || bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))
	if c.crashed {
		return c.out.Write(line)
	}
	return len(line), nil
}
