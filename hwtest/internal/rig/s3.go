//go:build linux

package rig

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"
)

// Bucket is the one bucket of an S3 server.
const Bucket = "lake"

// S3 is a SeaweedFS that checks signatures. The agents' key may only write.
type S3 struct {
	*Process
	Endpoint, AccessKey, SecretKey string

	t     T
	admin credentials.Credentials
}

// StartS3 starts the server, and waits until its bucket takes files.
func StartS3(t T) *S3 {
	t.Helper()
	port, dir := ReservePort(t), t.TempDir()
	s := &S3{t: t, Endpoint: URL("http", port), AccessKey: "gateway", SecretKey: rand.Text(),
		admin: credentials.Credentials{AccessKeyID: "admin", SecretAccessKey: rand.Text()}}
	const identity = `{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %[2]q}], "actions": [%[3]s]}`
	identities := fmt.Sprintf(identity, s.admin.AccessKeyID, s.admin.SecretAccessKey, `"Admin", "Read", "List", "Write"`) + "," +
		fmt.Sprintf(identity, s.AccessKey, s.SecretKey, `"Write:`+Bucket+`"`)
	argv := []string{"weed", "-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=" + filepath.Join(dir, "f"), "-s3", "-s3.localSocket=" + filepath.Join(dir, "s"),
		"-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port), "-s3.config=" + Write(t, "s3.json", `{"identities": [`+identities+`]}`)}
	for _, name := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		argv = append(argv, fmt.Sprintf("-%s=%d", name, ReservePort(t)))
	}
	s.Process = Start(t, argv...)
	s.showLogOnFailure()
	for _, key := range []string{"", "/ready"} {
		s.WaitUntil("SeaweedFS to take a PUT of "+Bucket+key, func() bool {
			_, err := s.ask(http.MethodPut, key, nil)
			return err == nil
		})
	}
	return s
}

// Settings point an agent at a prefix of the bucket.
func (s *S3) Settings(prefix string) []string {
	return []string{"upstream.url=s3://" + Bucket + "/" + prefix, "upstream.endpoint=" + s.Endpoint, "upstream.region=us-east-1",
		"upstream.access_key=" + s.AccessKey, "upstream.secret_key=" + s.SecretKey}
}

// Download copies the objects under a prefix into a directory, and counts them.
func (s *S3) Download(prefix, dir string) (objects int) {
	s.t.Helper()
	query := url.Values{"list-type": {"2"}, "prefix": {prefix + "/"}}
	for {
		var page struct {
			Keys []string `xml:"Contents>Key"`
			Next string   `xml:"NextContinuationToken"`
		}
		listing, err := s.ask(http.MethodGet, "", query)
		Must(s.t, err)
		Must(s.t, xml.Unmarshal(listing, &page))
		for _, key := range page.Keys {
			content, err := s.ask(http.MethodGet, "/"+key, nil)
			Must(s.t, err)
			path := filepath.Join(dir, strings.TrimPrefix(key, prefix))
			Must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
			Must(s.t, os.WriteFile(path, content, 0o600))
		}
		if objects += len(page.Keys); page.Next == "" {
			return objects
		}
		query.Set("continuation-token", page.Next)
	}
}

func (s *S3) ask(method, key string, query url.Values) ([]byte, error) {
	escape := strings.NewReplacer("%2F", "/", "+", "%20").Replace
	request, err := http.NewRequest(method, s.Endpoint+"/"+Bucket+escape(url.QueryEscape(key))+"?"+escape(query.Encode()), nil)
	Must(s.t, err)
	empty := sha256.Sum256(nil)
	Must(s.t, sigv4.New(func(o *v4.SignerOptions) { o.DisableDoublePathEscape, o.AddPayloadHashHeader = true, true }).SignRequest(
		&sigv4.SignRequestInput{Request: request, PayloadHash: empty[:], Credentials: s.admin, Service: "s3", Region: "us-east-1"}))
	answer, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, key, answer.Status, body)
	}
	return body, err
}
