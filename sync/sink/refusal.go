package sink

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"

	"github.com/crocoedge/crocoedge/internal/httpclient"
)

// maxSkew is well inside the 15 minutes that S3 allows.
const maxSkew = 4 * time.Minute

// element reads one field of S3's flat error document, which does not warrant an XML parser's size.
func element(answer *httpclient.Response, name string) string {
	_, rest, _ := strings.Cut(string(answer.Body), "<"+name+">")
	text, _, _ := strings.Cut(rest, "<")
	return strings.NewReplacer("&apos;", "'", "&#39;", "'", "&quot;", `"`, "&#34;", `"`, "&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text)
}

// learn takes the bucket's region and the server's time from a refusal, and reports whether either is news.
// It takes no host name from it, so a request goes only where the settings say.
func (b *bucket) learn(answer *httpclient.Response) (news bool) {
	if answer.Status >= http.StatusNotFound {
		return false
	}
	if region := cmp.Or(answer.Header.Get("X-Amz-Bucket-Region"), element(answer, "Region")); isRegion(region) && region != b.region {
		b.region, news = region, true
	}
	serverTime, err := time.Parse(time.RFC3339, element(answer, "ServerTime"))
	if err != nil {
		serverTime, err = http.ParseTime(answer.Header.Get("Date"))
	}
	// Servers differ in the code that they give for a wrong clock, so the clock itself decides.
	if skew := serverTime.Sub(b.now()); err == nil && ((skew-b.skew).Abs() > maxSkew || element(answer, "Code") == "RequestTimeTooSkewed") {
		b.skew, news = skew, true
	}
	return news
}

// refusal is nil if the object was stored.
func refusal(answer *httpclient.Response, keys credentials.Credentials) error {
	fault, refused := errors.AsType[*httpclient.Fault](answer.Err())
	if !refused {
		if answer.Header.Get("ETag") == "" && strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
			return errors.New("the answer is a web page, not S3's; check upstream.endpoint, and whether the network wants a login")
		}
		return nil
	}
	code, advice := element(answer, "Code"), ""
	switch code {
	case "RequestTimeout", "SlowDown", "OperationAborted", "ConditionalRequestConflict", "TemporaryRedirect", "RequestTimeTooSkewed",
		"IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch":
		fault.NeedsUser = false
	case "InvalidAccessKeyId":
		advice = "; check upstream.access_key and upstream.endpoint"
	case "SignatureDoesNotMatch":
		advice = "; check upstream.secret_key"
	case "ExpiredToken", "InvalidToken", "TokenRefreshRequired":
		advice = "; renew the session token"
	case "AccessDenied":
		advice = "; the key needs s3:PutObject under the prefix"
	case "NoSuchBucket":
		advice = "; create the bucket, or check upstream.url"
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		advice = "; check upstream.region and upstream.endpoint"
	}
	if code != "" {
		said := strings.TrimSuffix(code+": "+element(answer, "Message"), ": ")
		for _, secret := range []string{keys.SecretAccessKey, keys.SessionToken} {
			if secret != "" {
				said = strings.ReplaceAll(said, secret, "…")
			}
		}
		fault.Err = fmt.Errorf("%w, %.200q%s", fault.Err, said, advice)
	}
	return fault
}
