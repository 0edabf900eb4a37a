//go:build integration && linux

// Package browser_test looks at the status page in headless Chromium.
package browser_test

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var screenshots = flag.String("screenshots", "", "a directory for pictures of the page")

type tab struct {
	t   *testing.T
	ctx context.Context
}

// open starts a browser that reaches nothing of its own accord.
func open(t *testing.T, url string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(cmp.Or(os.Getenv("CROCOEDGE_TEST_CHROMIUM"), "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, giveUp := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stop(); giveUp() })
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 1600), chromedp.Navigate(url))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	rig.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// eval gives the value of a JavaScript expression as text.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	rig.Must(b.t, err)
	return value
}

func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

func (b *tab) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// shows waits until an element's visible text has each part.
func (b *tab) shows(selector string, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		for giveUp := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			if text := b.eval(element(selector) + "?.innerText"); strings.Contains(text, part) {
				break
			} else if time.Now().After(giveUp) {
				b.t.Fatalf("%s lacks %q:\n%s\nThe verdict: %s", selector, part, text, b.eval(element("#verdict")+"?.innerText"))
			}
		}
	}
}

func (b *tab) ask(sql string) {
	b.t.Helper()
	b.eval(element("#sql") + ".value = " + strconv.Quote(sql))
	b.do(chromedp.Click("#run"))
}

// fitsEveryScreen checks that nothing sticks out sideways or is squeezed, and that dark is dark.
func (b *tab) fitsEveryScreen(name string) {
	b.t.Helper()
	for screen, width := range map[string]int64{"desktop": 1200, "phone": 360} {
		for _, scheme := range []string{"light", "dark"} {
			b.do(chromedp.EmulateViewport(width, 800))
			_, err := chromedp.Call[emulation.SetEmulatedMediaParams, cdp.Empty](b.ctx, emulation.SetEmulatedMedia,
				emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			rig.Must(b.t, err)
			b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
			b.expect("[...document.querySelectorAll('.card')].every(card => card.offsetWidth > 320)", "true")
			b.expect(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`, strconv.FormatBool(scheme == "dark"))
			if *screenshots != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				rig.Must(b.t, err)
				rig.Must(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen+"-"+scheme+".png"), picture, 0o644))
			}
		}
	}
	b.do(chromedp.EmulateViewport(1200, 1600))
}
