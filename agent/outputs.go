package agent

import (
	"github.com/crocoedge/crocoedge/agent/internal/output"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// couriers returns one for each output. None has reached the network.
func (s *setup) couriers(storeID, stateTopic string) (all []*output.Courier, _ error) {
	for i := range s.config.Outputs {
		settings := &s.config.Outputs[i]
		from := output.Sender{Gateway: s.config.Gateway, StoreID: storeID}
		if settings.PublishState {
			from.StateTopic = stateTopic
		}
		courier, err := output.New(settings, from)
		if err != nil {
			return nil, invalidError{s.config.Explain("outputs."+settings.Name+".url", err)}
		}
		all = append(all, courier)
	}
	return all, nil
}

// checkOutputs checks the outputs' settings, and that the schema, if it is loaded, names no others and has the views that settings name.
func (s *setup) checkOutputs() error {
	if _, err := s.couriers("", ""); err != nil || s.catalog == nil {
		return err
	}
	names := []string{config.LocalOutput}
	for _, o := range s.config.Outputs {
		names = append(names, o.Name)
	}
	var views []string
	for _, v := range s.catalog.Views {
		views = append(views, v.Name)
	}
	if err := s.config.CheckViewLists(views); err != nil {
		return invalidError{err}
	}
	return sql.CheckOutputs(s.catalog, names)
}
