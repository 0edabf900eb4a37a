package site

import (
	"net"
	"slices"
	"sync"
)

// clients counts open connections. At the limit a new one displaces the one that has waited longest
// for a request, so that silent connections cannot keep a working client out.
type clients struct {
	mutex         sync.Mutex
	waiting, busy []net.Conn
}

func (c *clients) admit(conn net.Conn, most int) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.waiting)+len(c.busy) >= most {
		if len(c.waiting) == 0 {
			return false
		}
		_ = c.waiting[0].Close()
		take(&c.waiting, c.waiting[0])
	}
	c.waiting = append(c.waiting, conn)
	return true
}

// move takes a connection from one of the two lists to the other, unless it has been displaced.
func (c *clients) move(conn net.Conn, from, to *[]net.Conn) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	found := take(from, conn)
	if found {
		*to = append(*to, conn)
	}
	return found
}

func (c *clients) begin(conn net.Conn) bool { return c.move(conn, &c.waiting, &c.busy) }

func (c *clients) rest(conn net.Conn) { c.move(conn, &c.busy, &c.waiting) }

func (c *clients) leave(conn net.Conn) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_ = take(&c.waiting, conn) || take(&c.busy, conn)
}

func take(from *[]net.Conn, conn net.Conn) bool {
	i := slices.Index(*from, conn)
	if i >= 0 {
		*from = slices.Delete(*from, i, i+1)
	}
	return i >= 0
}
