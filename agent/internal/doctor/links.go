package doctor

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/httpclient"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/sync/sink"
)

// probeName is no Parquet file, and lies in no relation's folder. It stays, as an upstream is only ever sent PUT.
const probeName = "_doctor/probe.txt"

func (e *exam) embedded() bool { return strings.HasPrefix(e.Config.MQTT.Broker, "embedded:") }

// placeOf leaves out all of a URL that can be a secret.
func placeOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// remedy picks a fix by the words of an error, since a running agent gives only those.
func remedy(cause, otherwise string) string {
	for _, known := range [][2]string{
		{"unknown authority", "set ca_file to the authority that signed the server's certificate"},
		{"expired or is not yet valid", "set this machine's clock, or renew the server's certificate"},
		{"x509:", "use the name that the server's certificate was made for"},
		{"_file", "correct that setting; the certificates check says more"},
		{"already in use", "stop what has the port, or change mqtt.broker"},
		{"password", "check the user and password, and that the server knows them"},
		{"refused the subscription", "allow this user to read those topics in the broker's access rules"},
		{"lookup ", "check the host's name, and this machine's DNS"},
		{"connection refused", "start the server, or correct the host and port"},
		{"no answer in", "check the network and any firewall; on a slow link raise --timeout"},
	} {
		if strings.Contains(cause, known[0]) && (known[0] != "_file" || !strings.Contains(cause, "TLS handshake")) {
			return known[1]
		}
	}
	return otherwise
}

// broker does not connect beside a running agent: a broker that takes the user's name for the client id would throw that out.
func (e *exam) broker(ctx context.Context) {
	const otherwise = "check mqtt.broker and the broker's own log (docs/mqtt.md)"
	place := placeOf(e.Config.MQTT.Broker)
	if e.Running {
		switch status := e.Status; {
		case status == nil:
			e.find(report.Unchecked, "", "the running agent did not say how its session is")
		case !status.Broker.Subscribed:
			e.fail(remedy(status.Broker.LastError, otherwise), "the agent is not subscribed: %s", cmp.Or(status.Broker.LastError, "it is still connecting"))
		case placeOf(status.Broker.URL) != place:
			e.warn("restart the agent, or give doctor the agent's settings", "the agent is subscribed at %s, but these settings say %s", placeOf(status.Broker.URL), place)
		default:
			e.ok("the agent is subscribed at %s", place)
		}
		return
	}
	settings := e.Broker
	if e.Filters != nil {
		settings.Filters = e.Filters
	}
	switch grants, err := mqtt.Probe(ctx, "mqtt", settings); {
	case err != nil:
		e.fail(remedy(err.Error(), otherwise), "%v", err)
	case e.embedded():
		e.ok("the embedded broker can listen at %s", place)
	case grants.Refused != nil:
		e.fail(remedy("refused the subscription", ""), "%s refuses the subscription to %q", place, grants.Refused)
	case grants.AtMostOnce != nil:
		e.warn("let the broker grant QoS 1 (max_qos in mosquitto)", "%s grants only QoS 0 for %q, so messages can be lost", place, grants.AtMostOnce)
	case len(settings.Filters) == 0:
		e.warn("name the schema with --sql, or with sql in the configuration", "%s takes the login, but there is no topic to subscribe to", place)
	default:
		e.ok("%s takes the login, and grants every subscription", place)
	}
}

// unreachable is no failure if the modem may be off, which doctor leaves as it is.
func (e *exam) unreachable(what, otherwise string, err error) {
	cause := err.Error()
	offline := strings.Contains(cause, "dial tcp") && !strings.Contains(cause, "connection refused") || strings.Contains(cause, "no answer in")
	if offline && len(e.Config.Hooks.Command(config.HookModemOn)) > 0 {
		e.warn("switch the modem on as hooks.modem_on does, and ask again", "%s is out of reach, and the modem may be off: %s", what, cause)
	} else {
		e.fail(remedy(cause, otherwise), "%s: %s", what, cause)
	}
}

func (e *exam) upstream(ctx context.Context) {
	const otherwise = "check upstream.url and its credentials (docs/destinations.md)"
	to, err := e.OpenSink()
	switch {
	case err != nil:
		e.fail(remedy(err.Error(), otherwise), "%v", err)
		return
	case to == nil:
		e.ok("upstream.url is not set, so nothing is uploaded")
		return
	}
	defer to.Hangup()
	const text = "crocoedge doctor wrote this to test uploads. It may be deleted.\n"
	place := placeOf(e.Config.Upstream.URL)
	if dir, isLocal := sink.Directory(to); isLocal {
		e.upstreamDirectory(dir)
	} else if err := to.Put(ctx, probeName, strings.NewReader(text), int64(len(text))); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		e.unreachable(place, otherwise, err)
	} else {
		e.ok("%s took %s", place, probeName)
	}
	if e.Status == nil {
		return
	}
	u := e.Status.Upstream
	if u.LastError != "" {
		e.warn("once the cause is gone, crocoedge sync tries at once", "the agent's last upload failed: %s", u.LastError)
	}
	if b := u.Budget; b != nil && b.UsedBytes >= b.Bytes {
		e.warn("raise upstream.budget, or sync fewer relations", "upstream.budget is spent until %s", date(b.PeriodEnds))
	}
}

func (e *exam) upstreamDirectory(dir string) {
	existing, err := nearestDirectory(dir)
	if err == nil {
		err = e.Machine.MayWrite(existing)
	}
	if err != nil {
		e.fail("mount it writable, or give it to the service's user", "files cannot be made in %s: %v", dir, err)
	} else if _, err := os.Stat(dir); err != nil {
		e.warn("mount or create it; otherwise the first upload creates it on the disk of "+existing, "%s does not exist", dir)
	} else {
		e.ok("%s is writable", dir)
	}
}

func (e *exam) outputs(ctx context.Context) {
	exams := make([]exam, len(e.Config.Outputs))
	var all sync.WaitGroup
	for i := range exams {
		exams[i] = *e
		all.Go(func() { exams[i].output(ctx, &e.Config.Outputs[i]) })
	}
	all.Wait()
	for i := range exams {
		e.findings = append(e.findings, exams[i].findings...)
	}
	if e.Status != nil {
		for _, name := range sortedKeys(e.Status.Outputs) {
			o := e.Status.Outputs[name]
			if o.URL == "" && name != config.LocalOutput {
				e.warn("set outputs."+name+".url", "%d messages wait for %s, which is not configured", o.Pending, name)
			}
			if o.DroppedAlerts > 0 {
				e.warn("keep its link up, or raise its max_backlog", "%s has dropped %d alerts from its backlog", name, o.DroppedAlerts)
			}
		}
	}
	if e.findings == nil {
		e.ok("there is none but mqtt.broker")
	}
}

func (e *exam) output(ctx context.Context, o *config.Output) {
	section, place := "outputs."+o.Name, placeOf(o.URL)
	otherwise := "check " + section + ".url and its credentials (docs/outputs.md)"
	var known report.OutputStatus
	if status := e.live(); status != nil {
		known = status.Outputs[o.Name]
	}
	var err error
	done := "takes the login"
	switch {
	case known.URL == place && known.LastError != "":
		e.fail(remedy(known.LastError, otherwise), "%s: the agent cannot deliver, and %d messages wait: %s", o.Name, known.Pending, known.LastError)
		return
	case known.URL == place && !o.IsWebhook() && !o.OnDemand:
		done = "gives the agent no error"
	case o.IsWebhook():
		err, done = reachWebhook(ctx, section, o), "can be reached; nothing was posted, so its path and credentials are untested"
	default:
		_, err = mqtt.Probe(ctx, section, mqtt.Config{URL: o.URL, Username: o.Username, Password: o.Password, CAFile: o.CAFile, CertFile: o.CertFile, KeyFile: o.KeyFile})
	}
	if err != nil {
		e.unreachable(o.Name, otherwise, err)
	} else {
		e.ok("%s: %s %s", o.Name, place, done)
	}
}

func reachWebhook(ctx context.Context, section string, o *config.Output) error {
	address, err := url.Parse(o.URL)
	if err != nil {
		return net.InvalidAddrError("the URL is malformed")
	}
	client, err := httpclient.New(httpclient.Config{Section: section, CAFile: o.CAFile, CertFile: o.CertFile, KeyFile: o.KeyFile})
	if err != nil {
		return err
	}
	return client.Reach(ctx, address)
}
