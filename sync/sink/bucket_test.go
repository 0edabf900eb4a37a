package sink

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"

	"github.com/crocoedge/crocoedge/internal/httpclient"
)

func environment(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

// The examples are from the S3 API reference's page on signature calculations. Nothing is sent.
func TestSignaturesMatchAWSExamples(t *testing.T) {
	b := open(t, Config{URL: "s3://examplebucket", Endpoint: "s3.amazonaws.com"}).(*bucket)
	b.now = func() time.Time { return time.Date(2013, 5, 24, 0, 0, 0, 0, time.UTC) }
	keys := credentials.Credentials{AccessKeyID: "AKIAIOSFODNN7EXAMPLE", SecretAccessKey: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}
	for _, c := range []struct {
		method, key, body, want string
		header                  http.Header
	}{
		{"GET", "test.txt", "", "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41", http.Header{"Range": {"bytes=0-9"}}},
		{"PUT", "test$file.text", "Welcome to Amazon S3.", "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd",
			http.Header{"Date": {"Fri, 24 May 2013 00:00:00 GMT"}, "X-Amz-Storage-Class": {"REDUCED_REDUNDANCY"}}},
	} {
		url, _ := b.locate(c.key)
		sum := sha256.Sum256([]byte(c.body))
		err := b.sign(&httpclient.Request{Method: c.method, URL: url, Header: c.header}, sum[:], keys)
		if got := c.header.Get("Authorization"); err != nil || !strings.HasSuffix(got, "Signature="+c.want) {
			t.Errorf("%s: %s, %v", c.method, got, err)
		}
	}
}

// Nothing is sent.
func TestBucketAddresses(t *testing.T) {
	for want, c := range map[string]Config{
		"https://b.s3.us-east-1.amazonaws.com/dt%3D1":     {URL: "s3://b"},
		"https://b.s3.eu-west-1.amazonaws.com/dt%3D1":     {URL: "s3://b", Region: "EU-West-1", Getenv: environment("AWS_REGION=x")},
		"https://b.s3.cn-north-1.amazonaws.com.cn/dt%3D1": {URL: "s3://b", Getenv: environment("AWS_DEFAULT_REGION=cn-north-1")},
		"https://s3.us-east-1.amazonaws.com/a.b/dt%3D1":   {URL: "s3://a.b"},
		"https://s3.us-east-1.amazonaws.com/b/dt%3D1":     {URL: "s3://b", Addressing: "path"},
		"http://store.test:9000/s3/b/dt%3D1":              {URL: "s3://b", Getenv: environment("AWS_ENDPOINT_URL=x", "AWS_ENDPOINT_URL_S3=http://store.test:9000/s3/")},
		"https://b.store.test/dt%3D1":                     {URL: "s3://b", Endpoint: "store.test:443", Addressing: "host"},
	} {
		if got, err := open(t, c).(*bucket).locate("dt=1"); err != nil || got.String() != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func TestCredentialsComeFromOnePlace(t *testing.T) {
	home := t.TempDir()
	write(t, filepath.Join(home, ".aws/config"), "[profile farm] # ours\r\nregion = eu-north-1\r\nsts =\r\n  region = other\r\naws_access_key_id = old\r\n")
	write(t, filepath.Join(home, ".aws/credentials"),
		"[default]\naws_access_key_id=d\naws_secret_access_key=d#=\n[farm]\n; aws_session_token = no\nAWS_ACCESS_KEY_ID = f\naws_secret_access_key = ff ; note\naws_session_token = fff\n")
	variables := environment("HOME="+home, "AWS_ACCESS_KEY_ID=e", "AWS_SECRET_ACCESS_KEY=ee", "AWS_SESSION_TOKEN=eee")
	farm := Config{URL: "s3://b", Getenv: environment("HOME="+home, "AWS_PROFILE=farm")}
	for want, c := range map[string]Config{
		"d d#= ":   {Getenv: environment("HOME=" + home)},
		"f ff fff": farm,
		"e ee eee": {Getenv: variables},
		"s ss ":    {Getenv: variables, AccessKey: Secret{Value: "s"}, SecretKey: Secret{File: write(t, filepath.Join(home, "key"), "ss\n")}},
		"e ee t":   {Getenv: variables, Token: Secret{Value: "t"}},
	} {
		if keys, err := c.credentials(); err != nil || keys.AccessKeyID+" "+keys.SecretAccessKey+" "+keys.SessionToken != want {
			t.Errorf("got %v, %v; want %s", keys, err, want)
		}
	}
	if region := open(t, farm).(*bucket).region; region != "eu-north-1" {
		t.Errorf("the profile's region is %s", region)
	}
	requireError(t, CheckCredentials(open(t, Config{URL: "s3://b", Getenv: variables, SecretKey: Secret{Value: "hush"}})), "both or neither")
	if err := CheckCredentials(open(t, Config{URL: "s3://b", Getenv: environment("HOME="+home, "AWS_PROFILE=none")})); !errors.Is(err, ErrNoCredentials) {
		t.Errorf("got %v", err)
	}
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code, more string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, `<?xml version="1.0"?><Error><Code>%s</Code><Message>It isn&apos;t hush</Message>%s</Error>`, code, more)
}

func TestClockAndRegionAreCorrected(t *testing.T) {
	var requests atomic.Int32
	b := open(t, s3At(serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/s3/"):
			w.Header()["Date"] = nil
			refuse(w, r, 400, "AuthorizationHeaderMalformed", "<Region>eu-west-3</Region>")
		case time.Since(signed).Abs() > 15*time.Minute:
			refuse(w, r, 403, "RequestTimeTooSkewed", "")
		}
	}))).(*bucket)
	for _, step := range []struct {
		clock    time.Time
		requests int32
	}{{time.Unix(0, 0), 3}, {time.Unix(1, 0), 1}, {time.Now(), 2}, {time.Now().Add(-72 * time.Hour), 2}} {
		b.now = func() time.Time { return step.clock }
		if err := put(t, b, "a", "rows"); err != nil || requests.Swap(0) != step.requests {
			t.Errorf("%v: %v", step, err)
		}
	}
}

func TestBucketRefusals(t *testing.T) {
	cases := map[string]struct {
		status    int
		needsUser bool
		want      string
	}{
		"SlowDown": {503, false, "SlowDown: It isn't"}, "InternalError": {500, false, "InternalError"}, "RequestTimeout": {400, false, "RequestTimeout"},
		"BadDigest": {400, false, "BadDigest"}, "TemporaryRedirect": {307, false, "307"}, "RequestTimeTooSkewed": {403, false, "Skewed"},
		"PermanentRedirect": {301, true, "upstream.region"}, "NoSuchBucket": {404, true, "create the bucket"}, "AccessDenied": {403, true, "s3:PutObject"},
		"SignatureDoesNotMatch": {403, true, "upstream.secret_key"}, "ExpiredToken": {400, true, "renew"}, "Portal": {200, false, "web page"},
	}
	to := open(t, s3At(serve(t, func(w http.ResponseWriter, r *http.Request) {
		code := path.Base(r.URL.Path)
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("X-Amz-Bucket-Region", "not/a.region")
		refuse(w, r, cases[code].status, code, "")
	})))
	for code, c := range cases {
		err := put(t, to, code, "rows")
		if requireError(t, err, c.want); NeedsUser(err) != c.needsUser {
			t.Errorf("%s: needs the user: %t", code, NeedsUser(err))
		}
	}
	before := to.WireBytes()
	requireError(t, put(t, to, strings.Repeat("k", maxKeyBytes-3), ""), "1025 bytes")
	requireError(t, to.Put(t.Context(), "a", strings.NewReader(""), maxObjectBytes+1), "5 GiB")
	if to.WireBytes() != before || to.(*bucket).region != "us-east-1" {
		t.Errorf("%d bytes were sent past a limit; the region is %s", to.WireBytes()-before, to.(*bucket).region)
	}
}
