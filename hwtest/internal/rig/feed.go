//go:build linux

package rig

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"golang.org/x/sys/unix"
)

// ackBytes is the size of a PUBACK, and of a CONNACK.
const ackBytes = 4

// Feed publishes at QoS 1 with no window, and so cheaply that it leaves the machine to what is measured.
type Feed struct {
	t      T
	socket net.Conn
	sent   int
	heard  atomic.Int64
}

// NewFeed connects to a broker on a loopback port.
func NewFeed(t T, port int) *Feed {
	t.Helper()
	socket, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	Must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.CleanSession, hello.ClientIdentifier = "MQTT", 4, true, rand.Text()[:20]
	Must(t, hello.Write(socket))
	_, err = io.ReadFull(socket, make([]byte, ackBytes))
	Must(t, err)
	f := &Feed{t: t, socket: socket}
	go func() {
		for buffer := make([]byte, 1<<20); ; time.Sleep(5 * time.Millisecond) {
			n, err := socket.Read(buffer)
			if f.heard.Add(int64(n)); err != nil {
				return
			}
		}
	}()
	return f
}

// Acknowledged counts the messages that the broker has answered.
func (f *Feed) Acknowledged() int { return int(f.heard.Load() / ackBytes) }

// Send spaces messages evenly, or floods at a rate of 0, and waits until all are acknowledged.
// It calls leaving, if there is one, just before each is written.
func (f *Feed) Send(messages []Message, perSecond int, leaving func(Message)) {
	f.t.Helper()
	// Go's timers count in milliseconds, which would send the messages in clumps.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var out bytes.Buffer
	p := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	began := time.Now()
	until := func(i int) time.Duration {
		if perSecond == 0 {
			return 0
		}
		return time.Duration(i)*time.Second/time.Duration(perSecond) - time.Since(began)
	}
	for i := 0; i < len(messages); out.Reset() {
		if wait := until(i); wait > 0 {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(wait))), nil) // The loop below looks at the time again.
			continue
		}
		for ; i < len(messages) && until(i) <= 0 && out.Len() < 32<<10; i++ {
			p.Qos, p.MessageID, p.TopicName, p.Payload = 1, uint16(f.sent%65535+1), messages[i].Topic, messages[i].Payload
			Must(f.t, p.Write(&out))
			if f.sent++; leaving != nil {
				leaving(messages[i])
			}
		}
		_, err := f.socket.Write(out.Bytes())
		Must(f.t, err)
	}
	Wait(f.t, "the broker's acknowledgements", func() bool { return f.Acknowledged() == f.sent })
}
