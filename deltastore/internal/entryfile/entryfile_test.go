package entryfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample writes a file with inline, nested and overflowing entries under a branch.
func sample(t *testing.T) (w *Writer, want map[string]string) {
	w, err := Create(filepath.Join(t.TempDir(), "file.db"), true)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	rng, want := rand.NewChaCha8([32]byte{}), map[string]string{}
	for i := range 14 {
		key, body := fmt.Sprintf("%02d", i*5%14), make([]byte, i*i*7)
		_, _ = rng.Read(body)
		want[key] = string(body)
		must(t, w.Write(batchOf(key, body)))
	}
	must(t, w.Publish())
	return w, want
}

func batchOf(key string, body []byte) *Batch {
	var b Batch
	b.Add([]byte(key), body)
	return &b
}

func intactKeys(t *testing.T, path, from string, want map[string]string) (keys []string) {
	r, err := Open(path)
	must(t, err)
	defer r.Close()
	must(t, r.Each([]byte(from), func(key, body []byte) bool {
		if stored, ok := want[string(key)]; !ok || stored != string(body) {
			t.Fatalf("entry %q is wrong", key)
		}
		keys = append(keys, string(key))
		return true
	}))
	return keys
}

func TestEachStartsAtAnyKey(t *testing.T) {
	w, want := sample(t)
	for i := range 15 {
		from := fmt.Sprintf("%02d", i)
		if keys := intactKeys(t, w.path, from, want); len(keys) != 14-i || !slices.IsSorted(keys) {
			t.Errorf("from %s: %v", from, keys)
		}
	}
}

// Whatever happens to a link or a length, reading ends and gives only true
// entries, and a file that Resume accepts takes a write without losing more.
func TestEveryHeaderByteDamaged(t *testing.T) {
	w, want := sample(t)
	want["99"] = "added"
	good, err := os.ReadFile(w.path)
	must(t, err)
	path, rng, refused := w.path+".copy", rand.New(rand.NewPCG(1, 1)), 0
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	for at := range good {
		if at%pageBytes >= 64 {
			continue
		}
		bad := slices.Clone(good)
		bad[at] ^= 1 << rng.IntN(8)
		_, err := file.WriteAt(bad, 0)
		must(t, err)
		before := intactKeys(t, path, "", want)
		resumed, err := Resume(path, true)
		if errors.Is(err, ErrDamaged) {
			refused++
			continue
		}
		must(t, err)
		must(t, errors.Join(resumed.Write(batchOf("99", []byte("added"))), resumed.Close()))
		if after := intactKeys(t, path, "", want); len(after) <= len(before) {
			t.Fatalf("byte %d: a write turned %v into %v", at, before, after)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestFaultInTheMappingIsAnError(t *testing.T) {
	w, _ := sample(t)
	w.published = false // as if the damage came just after the check
	must(t, os.Truncate(w.path, 0))
	if err := w.Write(batchOf("99", nil)); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
