package simulate

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const schema = `
CREATE STREAM readings (sensor TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 'sensors/+');
CREATE MATERIALIZED VIEW means AS SELECT sensor, avg(temp) AS mean FROM readings GROUP BY ALL REFRESH WHEN INTERVAL '30 minutes';
CREATE ALERT hot ON readings PER sensor WHEN temp > 30 PUBLISH TO 'hot/{sensor}' VIA cloud;`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, within)
	}
}

// prepared takes assumptions as NAME=VALUE.
func prepared(t *testing.T, assume ...string) *simulation {
	catalog, err := sql.Load([]sql.Source{{Name: "schema", Text: schema}})
	must(t, err)
	given := map[string]string{"battery": "50", "panel": "0", "leak": "0", "failures": "0", "thin": "2h", "boot": "60s"}
	for _, pair := range assume {
		name, value, _ := strings.Cut(pair, "=")
		given[name] = value
	}
	s := &simulation{report: &Report{}, Input: Input{Catalog: catalog, Assume: given, Settings: func(over ...string) (*config.Config, error) {
		return config.Load(config.Sources{Set: append([]string{"board=pi-zero-w", "outputs.cloud.url=ssl://cloud.invalid", "outputs.cloud.connect=on_demand"}, over...)})
	}}}
	must(t, s.prepare())
	return s
}

func driven(t *testing.T, s *simulation, v variant, span time.Duration) *gateway {
	settings, err := s.settingsFor(v.over...)
	must(t, err)
	g, err := s.drive(t.Context(), *settings, s.model, stretch{0, span}, false)
	must(t, err)
	return g
}

func conserved(t *testing.T, j Joules) {
	t.Helper()
	near(t, "the energy accounted for", j.Used()+j.Lost+j.Spilled+j.End, j.Start+j.Harvested, 1)
}

func TestABatteryAloneLastsItsCapacityOverTheLoad(t *testing.T) {
	s := prepared(t)
	o := baseline{watts: load{board: 2}}.live(s.model, s.sun, s.work)
	near(t, "hours dark", o.DarkHours, hoursInYear-25, 1e-6)
	near(t, "readings lost", o.ReadingsLost, (hoursInYear-25)*60, 1e-3)
}

func TestTheSmallestBatteryIsOneNight(t *testing.T) {
	s := prepared(t, "panel=100")
	s.sun = slices.Repeat(slices.Concat(slices.Repeat([]float64{1000}, 10), make([]float64, 14)), daysInYear)
	near(t, "Wh", s.smallestFor(baseline{watts: load{board: 2}}), 28, 0.11)
}

func TestAnUploadAMinuteTakesElevenJoulesEach(t *testing.T) {
	near(t, "watts", prepared(t).eager().watts.radio, 11.0/60, 1e-4)
	near(t, "watts of a radio that never rests", prepared(t, "reading-every=1s").eager().watts.radio, 11/11.6, 0.01)
	near(t, "watts with a keep-alive a minute", prepared(t, "reading-every=1h").eager().watts.radio, 11.0/60, 1e-4)
}

func TestThePanelIsFittedToTheEagerAgent(t *testing.T) {
	s := prepared(t, "panel=auto", "leak=2")
	o := s.eager().live(s.model, s.sun, s.work)
	near(t, "hours dark", o.DarkHours, 876, 20)
	conserved(t, o.Joules)
}

func TestAFullBatteryUploadsEachHour(t *testing.T) {
	s := prepared(t, "battery=10kWh", "thin=10m", "episodes=0")
	g := driven(t, s, breakdown[1], 2*day)
	near(t, "wake-ups", g.wakeUps, 47.5, 0.5)
	near(t, "joules of the idle modem", g.site.joules.ModemIdle, g.wakeUps*35*0.4, 15)
}

func TestTheCoreComesBackFromTheDarkAndRepeatsItself(t *testing.T) {
	for _, v := range breakdown[:2] {
		s := prepared(t, "battery=3", "panel=10", "leak=2", "failures=30")
		g := driven(t, s, v, 4*day)
		conserved(t, g.site.joules)
		if len(g.deaf) < 3 || g.upstream.since < 2*day {
			t.Errorf("%s: %d dark nights, and the last upload at %v", v.name, len(g.deaf), g.upstream.since)
		}
		if again := driven(t, s, v, 4*day); again.site.joules != g.site.joules || again.bytes != g.bytes {
			t.Errorf("%s: a second run gave %+v after %+v", v.name, again.site.joules, g.site.joules)
		}
	}
}

func TestTheModemAndSleepDelayAnAlert(t *testing.T) {
	s := prepared(t, "battery=10kWh", "episodes=365")
	s.work.firings = driven(t, s, breakdown[0], 3*day).heard[`hot{"sensor":"device0"}`]
	if len(s.work.firings) != 3 {
		t.Fatalf("three episodes fired %v", s.work.firings)
	}
	near(t, "the delay with a modem to attach", driven(t, s, breakdown[1], 3*day).outcome("").AlertDelay.Worst, 35, 0.01)
	o := driven(t, s, breakdown[2], 3*day).outcome("")
	conserved(t, o.Joules)
	if o.AlertsMissed > 0 || o.AlertDelay.Worst <= 35 || o.AlertDelay.Worst > 15*60+60+35 || o.AsleepHours < 48 {
		t.Errorf("asleep for %v hours, %d missed, and a delay of %v", o.AsleepHours, o.AlertsMissed, o.AlertDelay)
	}
}

func TestNamesStayTextInTheChart(t *testing.T) {
	r := &Report{Board: "<b>&\x01", Sun: `"</text><script>`, sun: make([]float64, hoursInYear), Agents: []*Outcome{{Agent: "eager"}}}
	var svg bytes.Buffer
	must(t, r.WriteSVG(&svg))
	for d := xml.NewDecoder(&svg); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		if e, ok := token.(xml.StartElement); ok && (e.Name.Local == "b" || e.Name.Local == "script") {
			t.Fatalf("a name became the element %s", e.Name.Local)
		}
	}
}

func TestSunFilesAsProgramsSaveThem(t *testing.T) {
	wattsAt := func(at time.Time) float64 { return float64(at.Hour()*20+at.Day()) + 0.5 }
	for _, c := range []struct{ name, head, layout, foot, fault string }{
		{"PVGIS", "Latitude (decimal degrees):\t45.0\n\ntime,G(i),T2m\n", "20060102:1504,@,A", "\nG(i): Global irradiance (W/m2)\n\nPVGIS (c) European Union, 2001-2024\n", ""},
		{"POWER", "-BEGIN HEADER-\nALLSKY_SFC_SW_DWN     All Sky (Wh/m^2)\n-END HEADER-\nYEAR,MO,DY,HR,ALLSKY_SFC_SW_DWN\n", "2006,1,2,15,@", "2021,1,1,0,-999\n", ""},
		{"decimal commas", "Datum;Uhrzeit;Globalstrahlung (W/m²)\n", "02.01.2006;15:04;@", "", ""},
		{"too bright", "time,ghi\n2020-01-01 00:00,5000\n", "2006-01-02 15:04,@", "", ":2: 5000 is not"},
	} {
		text := []byte(c.head)
		for at := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() == 2020; at = at.Add(time.Hour) {
			value := figure(wattsAt(at))
			if strings.Contains(c.layout, ";") {
				value = strings.Replace(value, ".", ",", 1)
			}
			text = fmt.Appendln(text, strings.Replace(at.Format(c.layout), "@", value, 1))
		}
		path := filepath.Join(t.TempDir(), "sun.csv")
		must(t, os.WriteFile(path, append(text, c.foot...), 0o644))
		sun, err := ReadSun(path, "", nil)
		if err != nil || c.fault != "" {
			if c.fault == "" || !strings.Contains(fmt.Sprint(err), c.fault) {
				t.Errorf("%s: %v", c.name, err)
			}
			continue
		}
		for hour, got := range sun.Watts {
			if want := wattsAt(newYear.Add(time.Duration(hour) * time.Hour)); got != want {
				t.Fatalf("%s: hour %d has %v, want %v", c.name, hour, got, want)
			}
		}
	}
}
