package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/crocoedge/crocoedge/mqtt/internal/gather"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const connectTimeout = 30 * time.Second

// connect makes one connection and serves it until it fails.
func (s *Session) connect(ctx context.Context) (lasted time.Duration, err error) {
	defer func() { err = s.opts.describe(err) }()
	socket, beneath, err := s.opts.dial(ctx)
	if err != nil {
		return 0, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	present, err := s.opts.handshake(socket)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = s.attach(socket, beneath, present).serve()
	return time.Since(start), err
}

func (o *Options) describe(err error) error {
	return fmt.Errorf("broker %s://%s: %w", o.URL.Scheme, o.URL.Host, explain(err))
}

func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		return errors.New("it closed the connection (if this repeats, check the scheme and port, and that no other client has this mqtt.client_id)")
	}
	return err
}

// dial also returns the socket beneath any TLS, if its reads are to be gathered.
func (o *Options) dial(ctx context.Context) (socket net.Conn, beneath *gather.Socket, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	o.countDial()
	if strings.HasPrefix(o.URL.Scheme, "ws") {
		socket, err = o.dialWebsocket(ctx)
		return socket, nil, err
	}
	// MQTT has its own keep-alive; TCP's would wake the radio every 15 seconds.
	if socket, err = (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", o.URL.Host); err != nil {
		return nil, nil, err
	}
	if o.Gather > 0 {
		beneath = gather.Wrap(socket.(*net.TCPConn))
		socket = beneath
	}
	if socket = o.metered(socket); o.TLS == nil {
		return socket, beneath, nil
	}
	secure := tls.Client(socket, o.TLS)
	if err := secure.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, nil, fmt.Errorf("TLS handshake (check mqtt.ca_file, the port and this machine's clock): %w", err)
	}
	return secure, beneath, nil
}

// dialWebsocket makes paho's dial, which cannot be cancelled, at least possible to abandon.
func (o *Options) dialWebsocket(ctx context.Context) (net.Conn, error) {
	type result struct {
		socket net.Conn
		err    error
	}
	dialled := make(chan result)
	go func() {
		socket, err := paho.NewWebsocket(o.URL.String(), o.TLS, connectTimeout, nil, nil)
		select {
		case dialled <- result{socket, err}:
		case <-ctx.Done():
			if err == nil {
				socket.Close()
			}
		}
	}()
	select {
	case r := <-dialled:
		if r.err != nil {
			return nil, r.err
		}
		return o.metered(r.socket), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

var refusals = map[byte]string{
	packets.ErrRefusedBadProtocolVersion:    "it does not speak MQTT 3.1.1",
	packets.ErrRefusedIDRejected:            "it refused mqtt.client_id",
	packets.ErrRefusedServerUnavailable:     "it says that it is unavailable",
	packets.ErrRefusedBadUsernameOrPassword: "it refused mqtt.username or mqtt.password",
	packets.ErrRefusedNotAuthorised:         "not authorised: check mqtt.username and mqtt.password",
}

// handshake reads no further than the CONNACK, since queued messages follow it at once.
func (o *Options) handshake(socket net.Conn) (present bool, err error) {
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion = "MQTT", 4
	hello.ClientIdentifier, hello.CleanSession = o.ClientID, o.Clean
	hello.Keepalive = uint16((o.KeepAlive + time.Second - 1) / time.Second)
	hello.Username, hello.UsernameFlag = o.Username, o.Username != ""
	hello.Password, hello.PasswordFlag = []byte(o.Password), o.Password != ""
	if o.StateTopic != "" {
		hello.WillFlag, hello.WillRetain, hello.WillQos = true, true, 1
		hello.WillTopic, hello.WillMessage = o.StateTopic, []byte(Offline)
	}
	if err := socket.SetDeadline(time.Now().Add(connectTimeout)); err != nil {
		return false, err
	}
	if err := hello.Write(socket); err != nil {
		return false, err
	}
	var reply [4]byte
	if _, err := io.ReadFull(socket, reply[:]); err != nil {
		return false, err
	}
	if reply[0] != wire.Connack<<4 || reply[1] != 2 {
		return false, errors.New("its answer is not MQTT: check the scheme and port")
	}
	if why, refused := refusals[reply[3]]; refused {
		return false, errors.New(why)
	} else if reply[3] != packets.Accepted {
		return false, fmt.Errorf("it refused the connection with code %d", reply[3])
	}
	return reply[2]&1 != 0, nil
}
