package sink

import (
	"net/http"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestWebStatuses(t *testing.T) {
	to := open(t, Config{Token: Secret{Value: "hush"}, URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(path.Base(r.URL.Path))
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "120")
		}
		w.Header().Set("Location", "/login?hush")
		http.Error(w, r.Header.Get("Authorization"), status)
	}) + "/?sig=hush"})
	for status, want := range map[int]string{
		302: `"/login"`, 401: "upstream.token", 403: "may not write", 404: "check the path", 405: "allow PUT", 409: "folders", 413: "over 4 bytes",
		501: "allow PUT", 408: "408", 429: "429 Too Many", 500: "500", 503: "503", 507: "Insufficient Storage",
	} {
		err := put(t, to, strconv.Itoa(status), "rows")
		requireError(t, err, want)
		passes := status == 408 || status == 429 || status >= 500 && status != 501
		if NeedsUser(err) == passes || (RetryAfter(err) == 2*time.Minute) != (status == 429) {
			t.Errorf("%d: needs the user: %t; wait %s", status, NeedsUser(err), RetryAfter(err))
		}
	}
	for _, status := range []string{"200", "201", "204"} {
		if err := put(t, to, status, ""); err != nil {
			t.Error(err)
		}
	}
}

func TestWebCredentials(t *testing.T) {
	seen := make(chan string, 1)
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		seen <- r.RequestURI + " " + r.Header.Get("Authorization")
	})
	sends := func(to Sink, want string) {
		t.Helper()
		if err := put(t, to, "dt=1/a b", "rows"); err != nil {
			t.Fatal(err)
		}
		if got := <-seen; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	sends(open(t, Config{URL: strings.Replace(url, "://", "://u:p%40@", 1) + "/x%2Fy?k=v"}), "/x%2Fy/dt%3D1/a%20b?k=v Basic dTpwQA==")

	file := filepath.Join(t.TempDir(), "token")
	to := open(t, Config{URL: url, Token: Secret{File: file}})
	requireError(t, CheckCredentials(to), "upstream.token_file")
	for text, want := range map[string]string{"\n": "is empty", "hush\r\nX: y": "one line"} {
		write(t, file, text)
		requireError(t, put(t, to, "a", ""), want)
	}
	for _, token := range []string{"first", "second"} {
		write(t, file, token+"\r\n")
		sends(to, "/dt%3D1/a%20b Bearer "+token)
	}
}
