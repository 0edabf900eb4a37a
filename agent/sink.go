package agent

import "github.com/crocoedge/crocoedge/sync/sink"

// openSink returns nil if there is no upstream.
func (s *setup) openSink() (sink.Sink, error) {
	u := &s.config.Upstream
	if u.URL == "" {
		return nil, nil
	}
	to, err := sink.Open(sink.Config{URL: u.URL})
	if err != nil {
		return nil, invalidError{s.config.Explain("upstream.url", err)}
	}
	return to, nil
}

func (s *setup) checkUpstream() error {
	_, err := s.openSink()
	return err
}
