// Package lines talks to servers that take a command a line, and answer in lines.
package lines

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
)

// maxBytes bounds all that a server may say in one reading.
const maxBytes = 256 << 10

// Address checks HOST[:PORT], and fills in what is left out.
func Address(given, defaultPort string) (string, error) {
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		host, port = strings.Trim(given, "[]"), defaultPort
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || strings.ContainsAny(host, "/@ ") ||
		strings.Contains(host, ":") && net.ParseIP(host) == nil {
		return "", errors.New("the address is not HOST or HOST:PORT")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// Conn is a connection that ends with its context.
type Conn struct {
	net.Conn
	in *bufio.Scanner
}

// Dial connects. The caller ends the context, or closes the connection.
func Dial(ctx context.Context, network, address string) (*Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &Conn{Conn: conn, in: bufio.NewScanner(io.LimitReader(conn, maxBytes))}, nil
}

// Ask sends a command, and hands over each line until last reports that the answer is whole.
func (c *Conn) Ask(command string, last func(line string) bool) error {
	if _, err := io.WriteString(c, command+"\n"); err != nil {
		return err
	}
	for c.in.Scan() {
		if last(strings.TrimSpace(c.in.Text())) {
			return nil
		}
	}
	return fmt.Errorf("no answer to %q: %w", command, cmp.Or(c.in.Err(), io.ErrUnexpectedEOF))
}
