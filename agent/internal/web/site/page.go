package site

import (
	"cmp"
	"context"
	"embed"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
)

// shownDevices is how many topics the page gets at a time.
const shownDevices = 100

//go:embed page
var files embed.FS

// file returns nil unless the path names a part of the page.
func file(urlPath string) *reply {
	name := cmp.Or(strings.TrimPrefix(urlPath, "/"), "index.html")
	content, err := files.ReadFile("page/" + name)
	if err != nil {
		return nil
	}
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	return &reply{code: http.StatusOK, contentType: types[path.Ext(name)] + "; charset=utf-8", body: content}
}

// pageData is all that the page asks for, but for the rows of views.
type pageData struct {
	*report.Overview
	Concerns []concern `json:"concerns"`
	// Devices are the first of those that match. There are DeviceCount in all.
	Devices         []report.Heard `json:"devices"`
	DevicesMatching int            `json:"devices_matching"`
	DeviceCount     int            `json:"device_count"`
}

func (s *Server) pageData(ctx context.Context, r request) *reply {
	overview, err := look(ctx, s, s.service.Overview)
	if err != nil {
		return problem(http.StatusServiceUnavailable, err.Error())
	}
	overview.Tidy()
	data := pageData{Overview: overview, Concerns: concerns(overview)}
	data.chooseDevices(r.URL.Query().Get("device"))
	return jsonReply(data)
}

// chooseDevices puts the quietest first, as those are the ones to worry about. Within a minute of now, the name decides, so that rows keep still.
func (d *pageData) chooseDevices(search string) {
	const lately = 60
	search, recent := strings.ToLower(strings.TrimSpace(search)), d.Now.Unix()-lately
	devices := slices.DeleteFunc(d.Topics, func(h report.Heard) bool {
		return !slices.ContainsFunc(d.StreamFilters, func(filter string) bool { return mqtt.Match(filter, h.Topic) })
	})
	d.DeviceCount = len(devices)
	devices = slices.DeleteFunc(devices, func(h report.Heard) bool { return !strings.Contains(strings.ToLower(h.Topic), search) })
	order.Sort(devices, func(a, b report.Heard) int {
		return cmp.Or(cmp.Compare(min(int64(a.At), recent), min(int64(b.At), recent)), strings.Compare(a.Topic, b.Topic))
	})
	d.Devices, d.DevicesMatching = devices[:min(len(devices), shownDevices)], len(devices)
}
