//go:build integration

package c_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/clientpush/c/conformance"
)

const (
	library   = "src/crocoedge.c"
	strict    = "-Wall -Wextra -pedantic -Werror -Isrc "
	sanitized = "-fsanitize=address,undefined -fno-sanitize-recover=all "
	forAVR    = "-std=c99 -Os -mmcu=atmega1284p "
)

func compile(t *testing.T, compiler, flags string, more ...string) string {
	out := filepath.Join(t.TempDir(), "out")
	conformance.Output(t, "", compiler, slices.Concat(strings.Fields(strict+flags), more, []string{"-o", out})...)
	return out
}

func native(t *testing.T, compiler, flags string) conformance.Driver {
	program := compile(t, compiler, flags, library, "testdata/driver.c")
	return conformance.Driver{Run: func(t *testing.T, script string) string { return conformance.Output(t, script, program) }}
}

func TestC99(t *testing.T) {
	t.Parallel()
	d := native(t, "gcc", sanitized+"-std=c99")
	conformance.Suite(t, d)

	s := d.Script(t)
	s.Want("F 1 5 2 2 0 x61 2 0 x62", "") // Five bytes for two integer fields.
	s.Want("A 1 2", "")
	s.Want("A 1 100", "!full")
	s.Want("A 1 ff", "")
	s.Want("A - -", "!full")
	s.Want("N", "")
	s.Want("A 1 100", "")
	s.Want("F 1 0 1 2 0 x61", "")
	for range 65535 {
		s.Want("A 7", "")
	}
	s.Want("A 7", "!full")
	s.Want("B", "d9d9f78662636201010019ffff818761610707001a0006fff9014619ffff000740")
	s.Run()
}

func TestCPlusPlus(t *testing.T) {
	t.Parallel()
	conformance.Suite(t, native(t, "g++", "-O2 -x c++ -std=c++11"))
}

// On an AVR an int has 16 bits and a double 32.
func TestSimulatedAVR(t *testing.T) {
	t.Parallel()
	object := compile(t, "avr-gcc", forAVR+"-c", library)
	// simavr prints each line from the UART in colour, with a dot for its newline.
	uart := regexp.MustCompile("\x1b\\[32m(.*?)\\.*\n")
	conformance.Suite(t, conformance.Driver{Tiny: true, Run: func(t *testing.T, script string) string {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "script.inc"), []byte(strconv.Quote(script)), 0o600); err != nil {
			t.Fatal(err)
		}
		program := compile(t, "avr-gcc", forAVR+"-Wno-overlength-strings", "-I", dir, "testdata/driver.c", object)
		var answers strings.Builder
		for _, line := range uart.FindAllStringSubmatch(conformance.Output(t, "", "simavr", "-m", "atmega1284p", "-f", "16000000", program), -1) {
			answers.WriteString(line[1])
		}
		return answers.String()
	}})
}

func TestNeedsOnlyStringFunctions(t *testing.T) {
	object := compile(t, "gcc", "-std=c99 -fno-stack-protector -c", library)
	needed := strings.Fields(conformance.Output(t, "", "nm", "--undefined-only", "--just-symbols", object))
	for _, name := range needed {
		if !slices.Contains([]string{"memcmp", "memcpy", "memset", "strcmp", "strlen"}, name) {
			t.Errorf("the library needs %s", name)
		}
	}
	if !slices.Contains(needed, "strlen") {
		t.Errorf("nm listed %q", needed)
	}
}

// The sketch is linked as C++ with the library as C, as Arduino does it, over a stand-in for the core.
func TestSketchLinks(t *testing.T) {
	object := compile(t, "gcc", "-std=c99 -c", library)
	compile(t, "g++", "-std=c++11 -Itestdata", object, "-x", "c++", "examples/Cellar/Cellar.ino")
}
