package capture

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	noon  = 1772366400_000000 // 2026-03-01T12:00:00Z
	start = `{"tst":"2026-03-01T12:00:00Z","topic":"a",`
)

func spell(m *Message) string {
	return fmt.Sprintf("%d %s %q %t %t %d", m.Arrival-noon, m.Topic, m.Payload, m.Retain, m.QoS0, m.Oversize)
}

// readAll returns a line for each message and each error.
func readAll(in string, limit int) string {
	var lines []string
	for r := NewReader(strings.NewReader(in), "f", limit); ; {
		m, err := r.Next()
		if err == nil {
			lines = append(lines, spell(m))
			continue
		}
		if !errors.Is(err, io.EOF) {
			lines = append(lines, err.Error())
		}
		if _, goesOn := errors.AsType[*LineError](err); !goesOn {
			return strings.Join(lines, "\n")
		}
	}
}

func TestSpellings(t *testing.T) {
	const (
		older = `{"tst":"2026-03-01T13:00:00.000007Z+0100","topic":"a","qos":0,"retain":0,`
		newer = `{"tst":"2026-03-01T13:00:00.000007+0100","topic":"a","qos":1,"retain":1,"mid":1,`
	)
	for line, want := range map[string]string{
		// The shapes that mosquitto_sub 2.0.11 (older) and 2.0.20 (newer) print for %j and %J.
		older + `"payloadlen":0,"payload":null}`:                    `7 a "" false true 0`,
		older + `"payloadlen":4,"payload":"\"ON\""}`:                `7 a "\"ON\"" false true 0`,
		older + `"payloadlen":4,"payload":"ON"}`:                    `7 a "\"ON\"" false true 0`,
		older + `"payloadlen":4,"payload":null}`:                    `7 a "null" false true 0`,
		older + `"payloadlen":5,"payload":21.5}`:                    `7 a "21.5" false true 0`,
		older + `"payloadlen":12,"payload":{"t":"}"}}`:              `7 a "{\"t\":\"}\"}" false true 0`,
		older + "\"payloadlen\":9,\"payload\":\"\xd9\xd9\"}":        `f:1: the binary payload has 2 of its 9 bytes; record it as "payload_hex"`,
		newer + `"payloadlen":0,"payload":}`:                        `7 a "" true false 0`,
		newer + `"payloadlen":3,"payload":O N}`:                     `7 a "O N" true false 0`,
		newer + `"payloadlen":4,"payload":"\u0022ON\u0022"}`:        `7 a "\"ON\"" true false 0`,
		newer + "\"payloadlen\":2,\"payload\":\"\\u0000\xff\"}":     `7 a "\x00\xff" true false 0`,
		` { "Payload" : [1, 2] , "TOPIC":"a", "Tst":1772366400}`:    `0 a "[1, 2]" false false 0`,
		start + `"payload_hex":"D9ff","payload":"x","x":{"y":[]}}`:  `0 a "\xd9\xff" false false 0`,
		start + `"payload":"0123456789abcdef"}`:                     `0 a "0123456789abcdef" false false 0`,
		start + `"payload":"0123456789abcdefg"}`:                    `0 a "" false false 17`,
		start + `"payload_hex":"` + strings.Repeat("00", 17) + `"}`: `0 a "" false false 17`,
		start + `"payload_hex":"d9f"}`:                              `f:1: "payload_hex" must hold pairs of hex digits`,
		start + `"payload":"\q"}`:                                   `f:1: unknown escape: a backslash before 'q'`,
		start + `"payload":"1`:                                      `f:1: the line is cut short`,
		start + `"payload":1}{`:                                     `f:1: expected the end of the line, found "{"`,
		start + `"retain":"maybe"}`:                                 `f:1: "retain" is "maybe", not 0, 1, true or false`,
		start + `"value":1}`:                                        `f:1: "payload" is missing`,
		`{"topic":"a","payload":1}`:                                 `f:1: "tst" is missing`,
		`{"tst":1,"topic":"","payload":1}`:                          `f:1: "topic" is missing or empty`,
		`a/b 21.5`:                                                  `f:1: expected a JSON object, as mosquitto_sub -F %j prints, found "a/b 21.5"`,
	} {
		want += "\n" + `0 a "next" false false 0`
		if got := readAll(line+"\n"+start+`"payload":"next"}`, 16); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", line, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	var parser timeParser
	for _, text := range []string{
		"2026-03-01 12:00:00.25", "2026-03-01t12:00:00,250000999z", "2026-03-01 06:30:00.25 -05:30", "2026-03-02T01:00:00.25+13",
		"2026-03-01 12:00:00.25 UTC", "1772366400.25", "1772366400250", "1772366400250000", "1772366400250000000", "1.77236640025e9",
	} {
		if got, ok := parser.parse([]byte(text)); !ok || got != noon+250_000 {
			t.Errorf("%s: got %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "null", "-1", "1e99", "99999999999999999999", "2026-03-01", "2026-02-30T12:00:00Z", "2026-03-01T24:00:00Z", "2026-03-01T12:00:00 CET", "2026-03-01T12:00:0"} {
		if got, ok := parser.parse([]byte(text)); ok {
			t.Errorf("%s: got %d", text, got)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		want := random.Int64N(8e15) - 4e15
		text := time.UnixMicro(want).In(time.FixedZone("", (random.IntN(100)-50)*900)).Format(time.RFC3339Nano)
		if got, ok := parser.parse([]byte(text)); !ok || got != want {
			t.Fatalf("%s: got %d, %v", text, got, ok)
		}
	}
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestFileFormsReadAlike(t *testing.T) {
	clean := start + `"payload":"é🔋"}` + "\n\n \nbad\n" + start + `"payloadlen":2,"payload":ON}` + "\n"
	windows := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune(windows)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for i, form := range []string{clean, windows, string(wide), zipped(clean), zipped(string(wide))} {
		got := strings.Split(readAll(form, 100), "\n")
		if len(got) != 3 || got[0] != `0 a "é🔋" false false 0` || !strings.HasPrefix(got[1], "f:4: ") || got[2] != `0 a "ON" false false 0` {
			t.Errorf("form %d: %q", i, got)
		}
	}
}

func TestReadFaultsAreNotAnEnd(t *testing.T) {
	whole := zipped(strings.Repeat(start+`"payload":1}`+"\n", 10))
	for n := 2; n < len(whole); n++ {
		if got := readAll(whole[:n], 100); !strings.HasSuffix(got, "unexpected EOF") {
			t.Fatalf("cut at %d: %s", n, got)
		}
	}
	if _, err := NewReader(iotest.ErrReader(io.ErrClosedPipe), "f", 1).Next(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestHugeLineTakesLittleMemory(t *testing.T) {
	r := NewReader(strings.NewReader(`{"payload":"`+strings.Repeat(`ab\"`, 2<<20)+`","tst":1,"topic":"late"}`), "f", 1000)
	m, err := r.Next()
	if err != nil || m.Oversize != 3*2<<20 || m.Topic != "late" || cap(r.payload.kept) > 4*windowBytes {
		t.Errorf("got %+v, %v, holding %d bytes", m, err, cap(r.payload.kept))
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{`"`, `\`, "\n", "é", "🔋", "plain text", "}", "\x01", "\x00", "\xff"}
	var out bytes.Buffer
	var want []string
	w := NewWriter(&out)
	for i := range 200 {
		m := Message{Arrival: random.Int64N(4e15), Topic: "t/" + pieces[i%2], Retain: i%3 == 0, QoS0: i%5 == 0}
		for range random.IntN(2 << random.IntN(17)) {
			m.Payload = append(m.Payload, pieces[random.IntN(8+i%3)]...)
		}
		if want = append(want, spell(&m)); w.Write(m) != nil {
			t.Fatal("write failed")
		}
	}
	if w.Flush() != nil || readAll(out.String(), 1<<20) != strings.Join(want, "\n") {
		t.Error("the messages differ")
	}
}

// FuzzPayload holds the reader to encoding/json, with the window's edge at each place in the value.
func FuzzPayload(f *testing.F) {
	for _, seed := range []string{`"a\"b\\\/\n\u0022 12345678"`, `"\ud83d\udd0b\ud83d\ud83d\udd0b\udd0b\ud83d\n\ud83d"`, `{"a":["]\"",{}]}`, "-1.5e3", "null", `"\u00`} {
		for edge := range len(seed) + 2 {
			f.Add(seed, uint8(edge))
		}
	}
	f.Fuzz(func(t *testing.T, value string, edge uint8) {
		readAll(value, 8)
		head := start + `"payload":`
		got := readAll(strings.Repeat(" ", windowBytes-len(head)-int(edge))+head+value+"}", 1<<20)
		if !json.Valid([]byte(value)) || !utf8.ValidString(value) || strings.Contains(value, "\n") {
			return
		}
		var want string
		if json.Unmarshal([]byte(value), &want) != nil {
			want = strings.TrimSpace(value)
		}
		if got != spell(&Message{Arrival: noon, Topic: "a", Payload: []byte(want)}) {
			t.Errorf("got %s, want %q", got, want)
		}
	})
}

type endless struct{ lines *strings.Reader }

func (e endless) Read(p []byte) (int, error) {
	if e.lines.Len() == 0 {
		_, _ = e.lines.Seek(0, io.SeekStart)
	}
	return e.lines.Read(p)
}

func typicalReader() *Reader {
	const payload = `{"ts":"2026-03-01T12:00:00Z","device":"sensor-000042","env":{"temp":21.53,"hum":48.2,"pressure":1013.25},"battery":87,"rssi":-71,"firmware":"1.14.2","status":"ok","seq":1234567,"location":"kitchen1"}`
	line := fmt.Sprintf(`{"tst":"2026-03-01T12:00:00.675351Z+0100","topic":"sensors/kitchen/env","qos":1,"retain":0,"payloadlen":%d,"mid":1,"payload":%q}`+"\n", len(payload), payload)
	return NewReader(endless{strings.NewReader(strings.Repeat(line, 1000))}, "f", 1<<20)
}

func TestReadingDoesNotAllocate(t *testing.T) {
	r := typicalReader()
	if n := testing.AllocsPerRun(1000, func() {
		if m, err := r.Next(); err != nil || len(m.Payload) != 199 {
			t.Fatal(err, len(m.Payload))
		}
	}); n != 0 {
		t.Errorf("%v allocations a line", n)
	}
}

func BenchmarkNext(b *testing.B) {
	r := typicalReader()
	for b.Loop() {
		if _, err := r.Next(); err != nil {
			b.Fatal(err)
		}
	}
}
