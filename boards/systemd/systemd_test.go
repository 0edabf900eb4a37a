package systemd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

// listen stands in for systemd. heard returns the messages since its last call.
func listen(t *testing.T, watchdog, pid string) (m *Manager, heard func() string) {
	t.Chdir(t.TempDir()) // The whole path can be too long for a socket.
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "notify"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	t.Setenv("NOTIFY_SOCKET", "notify")
	t.Setenv("WATCHDOG_USEC", watchdog)
	t.Setenv("WATCHDOG_PID", pid)
	m = FindManager()
	return m, func() string {
		if err := m.send("END"); err != nil {
			t.Fatal(err)
		}
		var messages []string
		for buffer := make([]byte, 4096); ; {
			n, err := conn.Read(buffer)
			if err != nil || string(buffer[:n]) == "END" {
				return strings.Join(messages, "|")
			}
			messages = append(messages, string(buffer[:n]))
		}
	}
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestWatchdogIsFedOnlyWhileTheProbeAnswers(t *testing.T) {
	m, heard := listen(t, "600000000", fmt.Sprint(os.Getpid()))
	equal(t, "what a hook inherits", os.Getenv("NOTIFY_SOCKET")+os.Getenv("WATCHDOG_USEC"), "")
	synctest.Test(t, func(t *testing.T) {
		m.changed = make(chan struct{}, 1)
		ctx, stop := context.WithCancel(t.Context())
		answers := make(chan error, 3)
		answers <- nil
		answers <- nil
		answers <- errors.New("broken")
		go m.Supervise(ctx, func(ctx context.Context) (string, error) {
			select {
			case err := <-answers:
				return "fine", err
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}, func(err error) { t.Error(err) })
		time.Sleep(6 * time.Minute)
		equal(t, "alive", heard(), "READY=1|WATCHDOG=1\nSTATUS=fine|WATCHDOG=1\nSTATUS=fine")
		time.Sleep(time.Hour)
		equal(t, "failing, then stuck", heard(), "")
		stop()
		synctest.Wait()
		equal(t, "at the end", heard(), "STOPPING=1\nSTATUS=stopping")
	})
}

func TestOnlyTheLogWakesAServiceWithNoWatchdog(t *testing.T) {
	for _, variables := range [][2]string{{"", ""}, {"0", ""}, {"-5", ""}, {"18446744073709551615", ""}, {"1000000", "0"}} {
		m, heard := listen(t, variables[0], variables[1])
		synctest.Test(t, func(t *testing.T) {
			m.changed = make(chan struct{}, 1)
			looks := 0
			go m.Supervise(t.Context(), func(context.Context) (string, error) { looks++; return fmt.Sprint(looks), nil }, func(error) {})
			time.Sleep(24 * time.Hour)
			equal(t, "idle", heard(), "READY=1|STATUS=1")
			fmt.Fprintln(m.Watching(io.Discard), "news")
			time.Sleep(24 * time.Hour)
			equal(t, "after an entry", heard(), "STATUS=2")
		})
	}
}

func TestStatusIsOneShortLine(t *testing.T) {
	equal(t, "line breaks", status("a\r\nREADY=1\x00"), "STATUS=a READY=1")
	if long := status("x" + strings.Repeat("é", 5000)); len(long) > 1010 || !utf8.ValidString(long) {
		t.Errorf("%d bytes, valid: %v", len(long), utf8.ValidString(long))
	}
}

func TestJournalGetsPrioritiesAndNoTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stream")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	t.Setenv("JOURNAL_STREAM", "1:1")
	if Journal(file) != file {
		t.Error("another stream was taken for the journal")
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		t.Fatal(err)
	}
	t.Setenv("JOURNAL_STREAM", fmt.Sprintf("%d:%d", stat.Dev, stat.Ino))
	log := slog.New(slog.NewTextHandler(Journal(file), &slog.HandlerOptions{Level: slog.LevelDebug}))
	log.Debug("a")
	log.Info("b", "level", "ERROR")
	log.Warn("c\n<0>d")
	log.Error("e")
	fmt.Fprintln(Journal(file), "crocoedge: bad level=INFO\n  a hint")
	text, _ := os.ReadFile(path)
	equal(t, "the stream", string(text), `<7>msg=a
<6>msg=b level=ERROR
<4>msg="c\n<0>d"
<3>msg=e
<3>crocoedge: bad level=INFO
<3>  a hint
`)
}
