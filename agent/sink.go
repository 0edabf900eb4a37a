package agent

import (
	"errors"
	"os"
	"strings"

	"github.com/crocoedge/crocoedge/sync/sink"
)

// openSink returns nil if there is no upstream.
func (s *setup) openSink() (sink.Sink, error) {
	if s.config.Upstream.URL == "" {
		return nil, nil
	}
	d := &s.config.Destination
	to, err := sink.Open(sink.Config{
		URL: s.config.Upstream.URL, Endpoint: d.Endpoint, Region: d.Region, Addressing: d.Addressing,
		AccessKey: sink.Secret(d.AccessKey), SecretKey: sink.Secret(d.SecretKey), Token: sink.Secret(d.Token),
		CAFile: d.CAFile, CertFile: d.CertFile, KeyFile: d.KeyFile, Getenv: os.Getenv,
	})
	if err != nil {
		return nil, s.explainSink(err)
	}
	return to, nil
}

// explainSink places a fault at the setting that its text starts with, or else at upstream.url.
func (s *setup) explainSink(err error) error {
	key := "upstream.url"
	if text := err.Error(); strings.HasPrefix(text, "upstream.") {
		key = strings.TrimRight(strings.Fields(text)[0], ":,")
	}
	return invalidError{s.config.Explain(key, err)}
}

func (s *setup) checkUpstream() error {
	_, err := s.openSink()
	return err
}

// checkCredentials only warns if there are none at all, since the service may have AWS variables that this shell lacks.
func (s *setup) checkCredentials() error {
	to, err := s.openSink()
	if err != nil {
		return err
	}
	if err = sink.CheckCredentials(to); errors.Is(err, sink.ErrNoCredentials) {
		s.log.Warn(err.Error())
	} else if err != nil {
		return s.explainSink(err)
	}
	return nil
}
