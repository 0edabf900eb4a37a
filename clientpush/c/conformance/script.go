//go:build integration

// Package conformance holds the tests that every device encoder must pass. It is not offered as an API.
//
// An encoder is driven by a program that reads a command from each line, and ends each answer
// with a semicolon. A refusal starts with "!". Numbers are in hex, as are bytes, after an "x".
//
//	F boot memory count (kind scale name)...   start an encoder; memory 0 is plenty
//	A value...   add a reading: integers, floats' bits, text, or "-" for null
//	B, S hold    answer with the block, or with its summary
//	N            start the next block
//	H bytes      take hints, and answer 1 or 0 for whether each field is read
//	U value...   answer 1 or 0 for whether a reading is urgent
//	P bytes      answer with a pull's boot and seq
package conformance

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"testing"
)

// Driver is one build of an encoder.
type Driver struct {
	// Run returns the program's output for a script.
	Run func(t *testing.T, script string) string
	// Tiny marks a microcontroller with little memory, whose double has 32 bits.
	Tiny bool
}

// Suite runs every test against a driver.
func Suite(t *testing.T, d Driver) {
	t.Run("Vectors", d.testVectors)
	t.Run("RandomReadings", d.testRandomReadings)
	t.Run("Refusals", d.testRefusals)
	t.Run("Hints", d.testHints)
	t.Run("Messages", d.testMessages)
	t.Run("Replay", d.testReplay)
}

// Output runs a program, which must succeed, and returns all that it printed.
func Output(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v (.ci/install installs the tools)\n%s", cmd, err, out[max(0, len(out)-4000):])
	}
	return string(out)
}

// The kinds of field, numbered as in the encoders.
const (
	timeKind = iota + 1
	intKind
	decimalKind
	floatKind
	doubleKind
	boolKind
	textKind
)

type field struct {
	name        string
	kind, scale int
}

// Script is commands, each with a check of its answer.
type Script struct {
	t        *testing.T
	driver   Driver
	commands []string
	checks   []func(answer string)
	size     int
}

// Script starts an empty script.
func (d Driver) Script(t *testing.T) *Script { return &Script{t: t, driver: d} }

func (s *Script) ask(command string, check func(answer string)) {
	s.commands, s.checks, s.size = append(s.commands, command), append(s.checks, check), s.size+len(command)+1
}

// Want adds a command that must get an answer. "!" stands for any refusal.
func (s *Script) Want(command, want string) {
	s.ask(command, func(got string) {
		if got != want && (want != "!" || !strings.HasPrefix(got, "!")) {
			s.t.Errorf("%.200s: got %q, want %q", command, got, want)
		}
	})
}

func (s *Script) block(command string, use func(block []byte)) {
	s.ask(command, func(answer string) {
		block, err := hex.DecodeString(answer)
		if err != nil {
			s.t.Fatalf("%s: got %.200q", command, answer)
		}
		use(block)
	})
}

// Run runs the commands so far, in a new process.
func (s *Script) Run() {
	if len(s.commands) == 0 {
		return
	}
	out := s.driver.Run(s.t, strings.Join(s.commands, "\n")+"\n")
	answers := strings.Split(strings.ReplaceAll(out, "\n", ""), ";")
	if len(answers) != len(s.commands)+1 || answers[len(s.commands)] != "" {
		s.t.Fatalf("%d answers to %d commands, ending %s", len(answers)-1, len(s.commands), out[max(0, len(out)-2000):])
	}
	for i, check := range s.checks {
		check(answers[i])
	}
	*s = Script{t: s.t, driver: s.driver}
}

// start begins an encoder. On a tiny driver it first runs what has gathered, if that is much.
func (s *Script) start(boot uint64, fields ...field) {
	if s.driver.Tiny && s.size > 20_000 {
		s.Run()
	}
	s.Want(startCommand(boot, fields...), "")
}

func startCommand(boot uint64, fields ...field) string {
	command := fmt.Sprintf("F %x 0 %x", boot, len(fields))
	for _, f := range fields {
		command += fmt.Sprintf(" %x %x x%x", f.kind, f.scale, f.name)
	}
	return command
}

// reading spells a command with values. A decimal is given as its scaled int64.
func (s *Script) reading(command string, values ...any) string {
	line := bytes.NewBufferString(command)
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			line.WriteString(" -")
		case int64:
			fmt.Fprintf(line, " %x", uint64(v))
		case float32:
			fmt.Fprintf(line, " %x", math.Float32bits(v))
		case float64:
			bits := math.Float64bits(v)
			if s.driver.Tiny {
				bits = uint64(math.Float32bits(float32(v)))
			}
			fmt.Fprintf(line, " %x", bits)
		case bool:
			line.WriteString(map[bool]string{false: " 0", true: " 1"}[v])
		case string:
			fmt.Fprintf(line, " x%x", v)
		}
	}
	return line.String()
}

func (s *Script) add(values ...any) { s.Want(s.reading("A", values...), "") }

// decoded returns a value as the gateway must read it.
func (d Driver) decoded(f field, value any) any {
	switch v := value.(type) {
	case int64:
		if f.kind == decimalKind {
			return float64(v) / math.Pow10(f.scale)
		}
	case float32:
		return d.decoded(f, float64(v))
	case float64:
		if d.Tiny {
			v = float64(float32(v))
		}
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
		return v
	}
	return value
}

// rounds returns how many cases to try.
func (d Driver) rounds(usual int) int {
	if d.Tiny {
		return usual / 15
	}
	return usual
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
