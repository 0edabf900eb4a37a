package hook

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestFactsStayText(t *testing.T) {
	facts := map[string]string{"gateway": "a b; $(id) {tier}", "tier": "low"}
	got, err := Run(t.Context(), []string{"sh", "-c", `printf '%s|' "$1" "$2" "$CROCO_TIER"`, "sh", "{gateway}", "{other}"}, facts, time.Minute)
	if want := "a b; $(id) {tier}|{other}|low|"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyTheEndOfTheOutputIsKept(t *testing.T) {
	var printed tail
	for _, part := range []string{strings.Repeat("x", 3*maxOutput), "the ", "cause"} {
		_, _ = io.WriteString(&printed, part)
	}
	if got := printed.String(); len(got) != maxOutput || !strings.HasSuffix(got, "xthe cause") {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestTheLimitEndsTheChildrenToo(t *testing.T) {
	// The pipe reaches its end only once the child that holds it is gone.
	name := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(name, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	_, err = Run(t.Context(), []string{"sh", "-c", `sleep 60 >"$0" & wait`, name}, nil, 300*time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), "hooks.timeout") {
		t.Errorf("got %v", err)
	}
	_ = pipe.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
}
