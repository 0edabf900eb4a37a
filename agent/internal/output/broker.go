package output

import (
	"cmp"
	"context"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/mqtt"
)

type broker struct{ *mqtt.Publisher }

func newBroker(o *config.Output, from Sender) (carrier, error) {
	p, err := mqtt.NewPublisher("outputs."+o.Name, mqtt.Config{
		URL: o.URL, ClientID: cmp.Or(o.ClientID, "crocoedge-"+from.Gateway+"-"+from.StoreID+"-"+o.Name),
		Username: o.Username, Password: o.Password, CAFile: o.CAFile, CertFile: o.CertFile, KeyFile: o.KeyFile,
		KeepAlive: o.KeepAlive, Inflight: o.Inflight, StateTopic: from.StateTopic,
	})
	return broker{p}, err
}

func (b broker) send(ctx context.Context, messages []deltastore.Outgoing) (Receipt, error) {
	var publications []mqtt.Publication
	for _, m := range messages {
		if err := mqtt.CheckPublication(m.Topic, m.Payload); err != nil && len(publications) == 0 {
			return Receipt{Settled: 1, Refused: []Refusal{{m, err}}}, nil
		} else if err != nil {
			break
		}
		publications = append(publications, mqtt.Publication{Topic: m.Topic, Payload: m.Payload, Retain: m.Retain})
	}
	confirmed, err := b.Publish(ctx, publications)
	return Receipt{Settled: confirmed}, err
}

func (b broker) connect(ctx context.Context) error        { return b.Connect(ctx) }
func (b broker) ended() <-chan struct{}                   { return b.Ended() }
func (b broker) ping(ctx context.Context) error           { return b.Ping(ctx) }
func (b broker) hangUp(ctx context.Context, state string) { b.Hangup(ctx, state) }
func (b broker) wireBytes() int64                         { return b.WireBytes() }
