// Package shell reads statements from a terminal, with editing, history and completion.
// The terminal is in raw mode only while Read waits.
package shell

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

const (
	prompt         = "crocoedge> "
	furtherPrompt  = "      ...> "
	ctrlC          = 3
	termLineLength = 4096
)

var (
	// ErrEnded means that a signal has asked the process to end.
	ErrEnded     = errors.New("ended by a signal")
	errAbandoned = errors.New("Ctrl-C")

	// commonKeys rewrites keys that terminals spell in several ways to the spelling that package term knows.
	commonKeys = []string{"\x1b[1~", "\x1b[H", "\x1bOH", "\x1b[H", "\x1b[4~", "\x1b[F", "\x1bOF", "\x1b[F", "\x1b[1;5", "\x1b[1;3", "\r\n", "\r"}
)

// Editor is for one goroutine.
type Editor struct {
	tty     *os.File
	history *history
	words   func() Words
	line    *term.Terminal
	// plain is set for a terminal that cannot move its cursor.
	plain bool
	// before holds the entry's earlier lines.
	before string

	signals chan os.Signal
	// typed has been read from the terminal, and chunks is set while more is being read.
	typed  string
	chunks chan string
}

// Open takes over the signals that would end the process with its terminal raw. words is called on Tab.
func Open(tty *os.File, historyFile string, words func() Words) *Editor {
	e := &Editor{tty: tty, history: loadHistory(historyFile), words: words, plain: os.Getenv("TERM") == "dumb", signals: make(chan os.Signal, 8)}
	signal.Notify(e.signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGWINCH)
	return e
}

// Close gives the signals back.
func (e *Editor) Close() { signal.Stop(e.signals) }

// IsCommand reports whether a line is for the shell, and not SQL.
func IsCommand(line string) bool {
	word := strings.ToLower(strings.Trim(line, " \t\n;"))
	return strings.HasPrefix(word, ".") || strings.HasPrefix(word, `\`) || word == "exit" || word == "quit" || word == "help"
}

// Read returns commands and whole scripts: one, or all that were pasted. At Ctrl-D it returns io.EOF.
func (e *Editor) Read() ([]string, error) {
	if !e.plain {
		cooked, err := term.MakeRaw(int(e.tty.Fd()))
		if err != nil {
			return nil, err
		}
		defer func() { _ = term.Restore(int(e.tty.Fd()), cooked) }()
		e.reset()
		e.line.SetBracketedPasteMode(true)
		defer e.line.SetBracketedPasteMode(false)
	}
	var entries []string
	for e.before = ""; ; {
		line, err := e.readLine(len(entries) > 0 || e.before != "")
		pasted := errors.Is(err, term.ErrPasteIndicator)
		if errors.Is(err, errAbandoned) {
			e.say("^C\r\n")
			entries, e.before = nil, ""
			e.reset()
			continue
		} else if err != nil && !pasted {
			e.say("\r\n")
			return nil, err
		}
		switch text := e.before + line + "\n"; {
		case e.before == "" && IsCommand(line):
			entries = append(entries, strings.TrimSpace(line))
			e.history.keep(line)
		case syntax.Unfinished(text):
			e.before = text
		case syntax.OneLine(text) != "":
			if entries, e.before = append(entries, text), ""; !strings.HasPrefix(text, " ") {
				e.history.keep(syntax.OneLine(text))
			}
		default:
			e.before = ""
		}
		// What is pasted waits for Enter.
		if !pasted && e.before == "" && len(entries) > 0 {
			return entries, nil
		}
	}
}

func (e *Editor) say(text string) { _, _ = e.tty.WriteString(text) }

func (e *Editor) reset() {
	e.line = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys{e}, e.tty}, prompt)
	e.line.History, e.line.AutoCompleteCallback = e.history, e.onKey
	e.resize()
}

func (e *Editor) resize() {
	if width, height, err := term.GetSize(int(e.tty.Fd())); err == nil && width > 0 && e.line != nil {
		_ = e.line.SetSize(width, height)
	}
}

func (e *Editor) readLine(further bool) (string, error) {
	shown := prompt
	if further {
		shown = furtherPrompt
	}
	if !e.plain {
		e.line.SetPrompt(shown)
		return e.line.ReadLine()
	}
	e.say(shown)
	var line []byte
	for key := make([]byte, 1); ; line = append(line, key...) {
		if _, err := (keys{e}).Read(key); err != nil || key[0] == '\n' {
			return string(line), err
		}
	}
}

func (e *Editor) onKey(line string, at int, key rune) (string, int, bool) {
	switch {
	case key == '\t':
		word, choices := e.words().complete(e.before+line[:at], line[at:])
		shared := sharedStart(choices)
		if len(choices) > 1 && len(shared) <= len(word) {
			_, _ = io.WriteString(e.line, list(choices))
		}
		if len(shared) < len(word) || len(word) > at {
			return line, at, true
		}
		return line[:at-len(word)] + shared + line[at:], at - len(word) + len(shared), true
	case len(line) >= termLineLength && utf8.RuneCountInString(line) == termLineLength && key >= ' ' && utf8.ValidRune(key):
		// Package term would drop the rest of the line.
		return line[:at] + string(key) + line[at:], at + utf8.RuneLen(key), true
	}
	return "", 0, false
}

// keys hands over a byte at a time, so that nothing typed ahead is left in a line editor that is done with.
type keys struct{ *Editor }

func (k keys) Read(into []byte) (int, error) {
	for k.typed == "" {
		if k.chunks == nil {
			k.chunks = make(chan string, 1)
			go func(chunks chan<- string) {
				chunk := make([]byte, 4096)
				n, _ := k.tty.Read(chunk) // Any failure is the terminal's end.
				chunks <- string(chunk[:n])
			}(k.chunks)
		}
		select {
		case chunk := <-k.chunks:
			if k.chunks, k.typed = nil, strings.NewReplacer(commonKeys...).Replace(chunk); chunk == "" {
				return 0, io.EOF
			}
		case s := <-k.signals:
			if s == os.Interrupt {
				return 0, errAbandoned
			} else if s != syscall.SIGWINCH {
				return 0, ErrEnded
			}
			k.resize()
		}
	}
	key := k.typed[0]
	// With no room, the editor is full of an escape sequence that never ends.
	if k.typed = k.typed[1:]; key == ctrlC || len(into) == 0 {
		return 0, errAbandoned
	}
	into[0] = key
	return 1, nil
}

// During runs work, and calls cancel on Ctrl-C or a signal to end. It returns ErrEnded after the latter.
func (e *Editor) During(cancel, work func()) (ended error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return ended
		case s := <-e.signals:
			if s == syscall.SIGWINCH {
				continue
			}
			if e.typed = ""; s != os.Interrupt {
				ended = ErrEnded
			}
			cancel()
		}
	}
}
