package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/boards/profile"
)

// model is everything that a simulation takes on trust.
type model struct {
	batteryWh, panelWatts, batteryDays, eagerDark float64
	panelYield, efficiency, leak, restartAt       float64
	startMonth                                    float64

	idleWatts, loadedWatts, asleepWatts, cores, speed float64
	boot, messageCPU, rowCPU, refreshCPU, fileCPU     time.Duration

	wakeJoules, modemIdleWatts, modemBusyWatts, kilobits, failures float64
	tail, attach, keepAlive                                        time.Duration
	messageBytes, packetBytes, connectionBytes                     float64
	fileBytes, rowBytes                                            float64

	readingEvery, thin, episodeLength, gaugeEvery time.Duration
	devices, episodes, seed                       float64
	heldAsleep, heldDark, gaugeWatts              bool
}

// Assumption is one figure of the model, as it is printed.
type Assumption struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Unit  string `json:"unit"`
	About string `json:"about"`
}

// setting binds an assumption to its field, which is a *float64, a *time.Duration or a *bool.
type setting struct {
	Assumption
	field       any
	least, most float64
	whole       bool
}

// auto is the default of a figure that comes from the board profile or is worked out.
const auto = "auto"

func (m *model) settings() []setting {
	number := func(name, value, unit string, to *float64, least, most float64, about string) setting {
		return setting{Assumption: Assumption{name, value, unit, about}, field: to, least: least, most: most}
	}
	count := func(name, value string, to *float64, least, most float64, about string) setting {
		return setting{Assumption{name, value, "", about}, to, least, most, true}
	}
	span := func(name, value string, to *time.Duration, least, most time.Duration, about string) setting {
		return setting{Assumption: Assumption{name, value, "", about}, field: to, least: float64(least), most: float64(most)}
	}
	choice := func(name, value string, to *bool, about string) setting {
		return setting{Assumption: Assumption{name, value, "", about}, field: to}
	}
	return []setting{
		number("battery", auto, "Wh", &m.batteryWh, 0.01, 1e6, "usable capacity; unless given, battery-days of the eager agent's draw"),
		number("battery-days", "3", "days", &m.batteryDays, 0.01, 365, "sizes a battery that is not given"),
		number("panel", auto, "W", &m.panelWatts, 0, 1e6, "peak power; unless given, the one on which the eager agent is dark for eager-dark"),
		number("eager-dark", "10", "%", &m.eagerDark, 0, 99, "share of the year that sizes a panel that is not given"),
		number("panel-yield", "80", "%", &m.panelYield, 1, 200, "of the peak power at 1000 W/m², after dirt, heat, wiring and the charger"),
		number("efficiency", "90", "%", &m.efficiency, 1, 100, "the battery's round trip"),
		number("leak", "2", "%", &m.leak, 0, 100, "of the capacity, lost in a month"),
		number("restart-at", "10", "%", &m.restartAt, 1, 100, "charge at which a dark board starts again"),
		count("start-month", auto, &m.startMonth, 1, 12, "the year starts then, with a full battery; unless given, the sunniest"),
		span("gauge-every", "10m", &m.gaugeEvery, time.Minute, time.Hour, "how often the policy reads the battery, in place of power.poll"),
		choice("gauge-watts", "yes", &m.gaugeWatts, "the gauge tells the panel's and the battery's watts, and not only the percent"),

		number("idle-watts", auto, "W", &m.idleWatts, 0.001, 1000, "the board, awake; from its profile"),
		number("loaded-watts", auto, "W", &m.loadedWatts, 0.001, 1000, "the board with every core busy, and while it boots; from its profile"),
		number("asleep-watts", auto, "W", &m.asleepWatts, 0, 1000, "the board, asleep; from its profile"),
		span("boot", auto, &m.boot, 0, time.Hour, "from waking to a running agent; from the profile"),
		count("cores", auto, &m.cores, 1, 1024, "from the profile"),
		number("cpu-speed", auto, "", &m.speed, 0.0001, 100, "of one core, where a server's is 1; from the profile"),
		span("message-cpu", "15µs", &m.messageCPU, 0, time.Second, "to record a message, on a server's core"),
		span("row-cpu", "2µs", &m.rowCPU, 0, time.Second, "to fold a row into one view"),
		span("refresh-cpu", "50µs", &m.refreshCPU, 0, time.Minute, "for each refresh of a view, besides its rows"),
		span("file-cpu", "2ms", &m.fileCPU, 0, time.Minute, "to write and send a file"),

		number("wake-joules", "11", "J", &m.wakeJoules, 0, 1e4, "one use of the radio with its tail: 11 for LTE, 4 for LTE-M, 0.1 for Wi-Fi"),
		span("tail", "11.6s", &m.tail, time.Millisecond, time.Hour, "how long the radio stays awake after a use; another use within it costs only the extension"),
		number("modem-idle-watts", "0.4", "W", &m.modemIdleWatts, 0, 100, "while the modem is on; the middle of 0.1 to 0.7 for USB LTE"),
		number("modem-busy-watts", "1.06", "W", &m.modemBusyWatts, 0, 100, "on top of that, while it attaches or sends"),
		span("attach", "35s", &m.attach, 0, time.Hour, "from switching the modem on to a link; the middle of 10 to 60 s"),
		number("link-speed", "1000", "kbit/s", &m.kilobits, 0.1, 1e7, "of the radio"),
		number("failures", "2", "%", &m.failures, 0, 90, "of uses of the radio fail, and are tried again"),
		span("eager-keepalive", "60s", &m.keepAlive, time.Second, 24*time.Hour, "the eager agent pings after so long a silence"),
		number("message-bytes", auto, "B", &m.messageBytes, 1, 1e8, "a reading as an MQTT message; the capture's mean, or 70"),
		number("packet-bytes", "150", "B", &m.packetBytes, 0, 1e6, "added to a message or a ping by TLS, TCP/IP and the acknowledgement"),
		number("connection-bytes", "8000", "B", &m.connectionBytes, 0, 1e6, "to open a connection with TLS"),
		number("file-bytes", "2000", "B", &m.fileBytes, 1, 1e8, "a file upstream with its request, besides a stream's rows"),
		number("row-bytes", "4", "B", &m.rowBytes, 0, 1e6, "a stream's row in Parquet"),

		span("reading-every", "1m", &m.readingEvery, 10*time.Microsecond, 24*time.Hour, "time between made-up readings of each stream, from all its devices together"),
		count("devices", "2", &m.devices, 1, 1000, "that take turns at them"),
		count("episodes", "24", &m.episodes, 0, 1000, "times in the year that made-up readings set off an alert"),
		span("episode-length", "2h", &m.episodeLength, time.Minute, 7*24*time.Hour, "how long each lasts"),
		span("thin", auto, &m.thin, time.Second, 24*time.Hour, "the core gets one message of each topic in this time, and costs are scaled up; 30m, or less under SILENT FOR"),
		choice("held-asleep", "yes", &m.heldAsleep, "devices or a broker hold readings while the gateway sleeps"),
		choice("held-dark", "no", &m.heldDark, "they hold them while it is dark"),
		count("seed", "1", &m.seed, 0, 1e15, "of the made-up sun, episodes and failures"),
	}
}

// Defaults lists every assumption with its default.
func Defaults() (all []Assumption) {
	for _, s := range new(model).settings() {
		all = append(all, s.Assumption)
	}
	return all
}

// newModel reads the values given by name. What is to be worked out later is left negative.
func newModel(board *profile.Profile, given map[string]string) (*model, error) {
	m := &model{
		batteryWh: -1, panelWatts: -1, startMonth: -1, messageBytes: -1, thin: -1,
		idleWatts: board.Idle.Watts, loadedWatts: board.Loaded.Watts, asleepWatts: board.Asleep.Watts,
		cores: float64(board.CPU.Cores), speed: board.CPU.Speed, boot: seconds(board.Sleep.WakeSeconds),
	}
	unread := maps.Clone(given)
	for _, s := range m.settings() {
		text := strings.TrimSpace(cmp.Or(given[s.Name], s.Value))
		if delete(unread, s.Name); s.Value == auto && strings.EqualFold(text, auto) {
			continue
		}
		if err := s.parse(text); err != nil {
			return nil, fmt.Errorf("--%s is %.40q: %w", s.Name, text, err)
		}
	}
	for name := range unread {
		return nil, fmt.Errorf("there is no assumption %.40q", name)
	}
	if m.asleepWatts > m.idleWatts || m.idleWatts > m.loadedWatts {
		return nil, fmt.Errorf("--asleep-watts (%g), --idle-watts (%g) and --loaded-watts (%g) must rise in that order", m.asleepWatts, m.idleWatts, m.loadedWatts)
	}
	return m, nil
}

func (s setting) parse(text string) error {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	switch to := s.field.(type) {
	case *bool:
		if *to = slices.Contains([]string{"yes", "true", "on", "1"}, text); !*to && !slices.Contains([]string{"no", "false", "off", "0"}, text) {
			return fmt.Errorf("write yes or no")
		}
	case *time.Duration:
		value, err := time.ParseDuration(strings.NewReplacer("min", "m", "sec", "s", ",", ".").Replace(text))
		if *to = value; err != nil || float64(value) < s.least || float64(value) > s.most {
			return fmt.Errorf("write a time with its unit, from %s to %s", spell(time.Duration(s.least)), spell(time.Duration(s.most)))
		}
	case *float64:
		text, scale := strings.TrimSuffix(text, strings.ToLower(s.Unit)), 1.0
		if rest, kilo := strings.CutSuffix(text, "k"); kilo {
			text, scale = rest, 1000
		}
		// 1,200 could be either, so it is refused.
		if _, decimals, comma := strings.Cut(text, ","); comma && len(decimals) != 3 {
			text = strings.Replace(text, ",", ".", 1)
		}
		value, err := strconv.ParseFloat(text, 64)
		if *to = value * scale; err != nil || !(*to >= s.least && *to <= s.most) || s.whole && *to != float64(int64(*to)) {
			kind := "number"
			if s.whole {
				kind = "whole number"
			}
			return fmt.Errorf("write a %s from %s to %s", kind, figure(s.least), strings.TrimSpace(figure(s.most)+" "+s.Unit))
		}
	}
	return nil
}

// assumptions lists the values in force.
func (m *model) assumptions() (all []Assumption) {
	for _, s := range m.settings() {
		switch value := s.field.(type) {
		case *bool:
			s.Value = map[bool]string{true: "yes", false: "no"}[*value]
		case *time.Duration:
			s.Value = spell(*value)
		case *float64:
			s.Value = figure(*value)
		}
		all = append(all, s.Assumption)
	}
	return all
}

// cpuJoules is what some time on a server's core costs on the board, above its idle draw.
func (m *model) cpuJoules(times float64, each time.Duration) float64 {
	return times * each.Seconds() / m.speed * (m.loadedWatts - m.idleWatts) / m.cores
}

func figure(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// spell is Duration.String without the zeros at its end.
func spell(d time.Duration) string {
	return strings.TrimSuffix(strings.NewReplacer("h0m0s.", "h", "m0s.", "m").Replace(d.String()+"."), ".")
}
