package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const asCommand = "TEST_AS_CROCOEDGE"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func command(t *testing.T, state string, args ...string) *exec.Cmd {
	argv := append(append(strings.Fields(os.Getenv("TEST_EMULATOR")), os.Args[0]), args...)
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "XDG_STATE_HOME="+state, "TMPDIR="+state, "TERM=xterm", "NO_COLOR=1")
	return cmd
}

// terminal is a process on a pseudo-terminal.
type terminal struct {
	*testing.T
	*exec.Cmd
	keyboard, tty *os.File
	screen        output
	seen          int
	before        unix.Termios
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onTerminal(t *testing.T, state string, args ...string) *terminal {
	p := &terminal{T: t, Cmd: command(t, state, args...), keyboard: must(os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0))}
	must(0, unix.IoctlSetPointerInt(int(p.keyboard.Fd()), unix.TIOCSPTLCK, 0))
	p.tty = must(os.OpenFile(fmt.Sprint("/dev/pts/", must(unix.IoctlGetInt(int(p.keyboard.Fd()), unix.TIOCGPTN))), os.O_RDWR|syscall.O_NOCTTY, 0))
	must(0, unix.IoctlSetWinsize(int(p.tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 12, Col: 200}))
	p.before = *must(unix.IoctlGetTermios(int(p.tty.Fd()), unix.TCGETS))
	p.Stdin, p.Stdout, p.Stderr, p.SysProcAttr = p.tty, p.tty, p.tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(0, p.Start())
	go func() { _, _ = io.Copy(&p.screen, p.keyboard) }()
	t.Cleanup(func() { _, _ = p.tty.Close(), p.keyboard.Close() })
	return p
}

// send types keys, and waits for each of some texts in turn.
func (p *terminal) send(keys string, texts ...string) {
	p.Helper()
	must(p.keyboard.WriteString(keys))
	for _, text := range texts {
		for giveUp := time.Now().Add(time.Minute); !strings.Contains(p.screen.String()[p.seen:], text); time.Sleep(2 * time.Millisecond) {
			if time.Now().After(giveUp) {
				p.Fatalf("after %q there is no %q in %q", keys, text, p.screen.String()[p.seen:])
			}
		}
		p.seen += strings.Index(p.screen.String()[p.seen:], text) + len(text)
	}
}

func (p *terminal) endsCleanly() {
	p.Helper()
	if err := p.Wait(); err != nil {
		p.Errorf("%v: %s", err, &p.screen)
	}
	if after := must(unix.IoctlGetTermios(int(p.tty.Fd()), unix.TCGETS)); *after != p.before {
		p.Errorf("the terminal is left as %+v, and was %+v", after, p.before)
	}
}

func TestShell(t *testing.T) {
	const ready = "\x1b[?2004hcrocoedge> "
	state, store := t.TempDir(), newStore(t, importSchema+"CREATE MATERIALIZED VIEW totals AS SELECT sum(temp) AS warmth FROM readings")
	p := onTerminal(t, state, append([]string{"query"}, store...)...)
	p.send("", ready)
	// The prompt leaves the store free.
	selectCSV(t, store, "INSERT INTO readings VALUES ('a;b', now(), 21.5)")
	p.send("sel\t warm\t fr\t tot\t;\r", "21.5\r\n(1 row)", ready)
	p.send("SELECT 'x;\r", "...> ")
	p.send("y' || room -- ;\rFROM readings;\r", `x;\nya;b`, ready)
	p.send("SELECT roun\t40.2) +\r2;\r", "42", ready)
	p.send("\x1b[A\x1bOH\x1bOF\x7f00;\r", "240", ready)
	p.send("SELECT 'abandoned\r", "...> ")
	p.send("\x03", "^C", "crocoedge> ")
	p.send("SELECT nothing;\r", "nothing", "crocoedge:", ready)
	p.send("\x1b[200~INSERT INTO readings\r\tVALUES ('a', now(), 1);\r.stale\rFROM totals;\r\x1b[201~", "FROM totals;", "...> ")
	p.send("\r", "21.5 [22.", ", 22.5", "old, as of", ready)
	p.send("SELECT length('"+strings.Repeat("x", 5000)+"');\r", "5000", ready)
	for range 2 {
		p.send("SELECT 6 * 7; SELECT count(*) FROM range(100000000000);\r", "(1 row)")
		p.send("\x03", "cancelled", ready)
	}
	p.send(".tabels\r", `did you mean ".tables"`, ready)
	p.send(".sch\t rea\t\r", "CREATE STREAM readings", ready)
	p.send(".export "+filepath.Join(state, "last.csv")+"\r", "wrote 1 row", ready)
	p.send(" SELECT 'unrecorded';\r", "(1 row)", ready)
	p.send("\x04")
	p.endsCleanly()

	file := filepath.Join(state, "crocoedge_history")
	if history := string(must(os.ReadFile(file))); must(os.Stat(file)).Mode().Perm() != 0o600 || !strings.Contains(history, "SELECT round(40.2) + 2;\n") || strings.Contains(history, "unrecorded") {
		t.Errorf("the history is %q", history)
	}
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		p = onTerminal(t, state, "query", "--scratch")
		p.send("", ready)
		p.send("\x1b[A", ".export")
		must(0, p.Process.Signal(signal))
		p.send("", "\x1b[?2004l")
		p.endsCleanly()
	}
}

func TestWatchRedrawsATerminal(t *testing.T) {
	p := onTerminal(t, t.TempDir(), "query", "--scratch", "--watch", "--every", "100ms", "FROM range(50)")
	p.send("", "\x1b[H", "...\r\n(50 rows)", "\x1b[H", "(50 rows)")
	p.send("\x03")
	p.endsCleanly()
}

func TestAClosedPipeEndsAQueryQuietly(t *testing.T) {
	for _, args := range [][]string{{"FROM range(100000); SELECT 1", "--keep-going"}, {"SELECT 1", "--every", "100ms"}} {
		state := t.TempDir()
		cmd, stderr := command(t, state, append([]string{"query", "--scratch"}, args...)...), &output{}
		cmd.Stderr = stderr
		pipe := must(cmd.StdoutPipe())
		must(0, cmd.Start())
		must(bufio.NewReader(pipe).ReadString('\n'))
		must(0, pipe.Close())
		_ = cmd.Wait()
		if left := must(os.ReadDir(state)); cmd.ProcessState.ExitCode() != exitClosedPipe || stderr.String() != "" || len(left) > 0 {
			t.Errorf("%v: %v, %q, and it left %v", args, cmd.ProcessState, stderr, left)
		}
	}
}
