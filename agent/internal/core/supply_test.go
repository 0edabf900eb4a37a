package core_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

func (g *gateway) supply() string {
	p := g.status().Power
	return fmt.Sprint(p.Tier, " level=", p.Percent != nil, " error=", p.LastError != "")
}

func TestAFailedSourceMakesTheTierCautious(t *testing.T) {
	g := newGateway(t, readings)
	for _, step := range []struct {
		percent      float64
		tier, failed string
	}{{62, "full", "saving"}, {62, "full", "saving"}, {20, "low", "low"}, {5, "critical", "critical"}, {90, "full", "saving"}} {
		g.charge(step.percent)
		want(t, "read", g.supply(), step.tier+" level=true error=false")
		g.Core.SetPower(powerpolicy.Reading{}, errors.New("gone"))
		want(t, "failed", g.supply(), step.failed+" level=false error=true")
	}
	g.Core.SetPower(powerpolicy.Reading{}, nil)
	want(t, "no battery", g.supply(), "full level=false error=false")
}

func TestATopicGoesQuietAndIsNotRevivedByItsRetainedMessage(t *testing.T) {
	g := newGateway(t, readings, "power.source=mqtt:shed/battery")
	hear := func(payload string, retained bool) {
		g.deliver(mqtt.Message{Topic: "shed/battery", Payload: []byte(payload), QoS: 1, Retained: retained})
	}
	want(t, "filters", strings.Join(g.Core.Filters(), " "), "s/+ shed/battery")
	hear("80", true)
	want(t, "retained", g.status().Power.Unconfirmed, true)
	g.wait(14 * time.Minute)
	hear("80", true)
	want(t, "in time", g.supply(), "full level=true error=false")
	g.wait(2 * time.Minute)
	hear("80", true)
	want(t, "quiet", g.supply(), "saving level=false error=true")
	hear("80", false)
	want(t, "live", fmt.Sprint(g.supply(), g.status().Power.Unconfirmed), "full level=true error=falsefalse")
	hear(`{"percent":20}`, false)
	hear("offline", false)
	want(t, "garbled", g.supply(), "low level=false error=true")
	want(t, "unmatched", g.status().Broker.Unmatched, 0)
}
