//go:build linux

package main

import (
	"flag"
	"fmt"
	"html"
	"os"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var plotPath = flag.String("peers.plot", "", "where to draw the costs at 2,000 messages a second, as SVG")

func plotCosts(b *bench, all costs) {
	const namesWidth, panelWidth, longestBar, top, rowHeight = 180, 200, 145, 34, 24
	if *plotPath == "" {
		return
	}
	panels := []struct {
		title string
		value func(*cost) float64
	}{{"CPU, µs a message", (*cost).micros}, {"Peak resident, MB", (*cost).residentMB}, {"Bytes written a message", (*cost).writtenBytes}}
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n", namesWidth+len(panels)*panelWidth+10, top+len(all)*rowHeight+6)
	for i, c := range all {
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", namesWidth-10, top+i*rowHeight+13, html.EscapeString(c.name))
	}
	for column, panel := range panels {
		left, most := namesWidth+column*panelWidth, 1.0
		for _, c := range all {
			most = max(most, panel.value(c))
		}
		svg = fmt.Appendf(svg, `<text x="%d" y="20" font-weight="bold">%s</text>`+"\n", left, panel.title)
		for i, c := range all {
			width, y, colour := panel.value(c)/most*longestBar, top+i*rowHeight, "#a6adb5"
			if c.isOurs() {
				colour = "#1a7f4b"
			}
			svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%.1f" height="17" fill="%s"/><text x="%.1f" y="%d">%.0f</text>`+"\n",
				left, y, width, colour, float64(left)+width+5, y+13, panel.value(c))
		}
	}
	rig.Must(b, os.WriteFile(*plotPath, append(svg, "</svg>\n"...), 0o644))
}
