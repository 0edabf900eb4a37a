package simulate

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"math"
	"time"
)

// The chart is a stack of strips, each a year wide.
const (
	chartWidth, chartLeft, dayWidth = 1000, 64, 2.5
	stripHeight, stripGap, chartTop = 96, 52, 104
	yearWidth                       = daysInYear * dayWidth

	sunColour, chargeColour, darkColour = "#e0a100", "#2a78b5", "#c8372d"
	inkColour, faintColour, gridColour  = "#1c2227", "#5d6872", "#dde2e6"
)

type chart struct{ bytes.Buffer }

// WriteSVG draws the year: the sun, then each agent's battery and dark hours.
func (r *Report) WriteSVG(w io.Writer) error {
	c, height := &chart{}, chartTop+(1+len(r.Agents))*(stripHeight+stripGap)-16
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="12">`+"\n", chartWidth, height)
	fmt.Fprintf(c, "<title>%s</title>\n", html.EscapeString("A modelled year on "+r.headline()))
	c.box(0, 0, chartWidth, float64(height), "#fff")
	c.text(chartLeft, 30, inkColour, `font-size="17" font-weight="bold"`, clip("A modelled year on "+r.headline(), 90))
	for i, key := range [][2]string{{chargeColour, "Charge, from each day's lowest to its highest"}, {darkColour, "Share of the day dark"}} {
		c.box(float64(chartLeft+320*i), 44, 12, 12, key[0])
		c.text(float64(chartLeft+320*i+18), 54, faintColour, "", key[1])
	}
	c.sunStrip(r)
	for i, o := range r.Agents {
		c.agentStrip(float64(chartTop+(i+1)*(stripHeight+stripGap)), o, r.firstDay)
	}
	c.WriteString("</svg>\n")
	_, err := c.WriteTo(w)
	return err
}

func (c *chart) sunStrip(r *Report) {
	var days [daysInYear]float64
	top := 2.0
	for d := range days {
		days[d] = sum(r.sun[24*d:24*d+24]) / 1000
		top = max(top, 2*math.Ceil(days[d]/2))
	}
	c.frame(chartTop, "Sun, kWh/m² a day", clip(printable(r.Sun), 90), top, "")
	c.band(chartTop, sunColour, func(d int) (float64, float64) { return 0, days[d] / top })
}

func (c *chart) agentStrip(top float64, o *Outcome, firstDay int) {
	on := func(d int) dayRecord { return o.days[(d-firstDay+daysInYear)%daysInYear] }
	c.frame(top, o.Agent, fmt.Sprintf("%s hours dark (%.1f%%), %s readings lost", whole(o.DarkHours), 100*o.DarkHours/hoursInYear, whole(o.ReadingsLost)), 100, "%")
	c.band(top, darkColour, func(d int) (float64, float64) { return 0, float64(on(d).dark) / float64(day) })
	// A day that hardly moves still shows as a line.
	c.band(top, chargeColour, func(d int) (float64, float64) {
		return min(on(d).lowest, 0.985), max(on(d).highest, min(1, on(d).lowest+0.015))
	})
}

// frame draws a strip's titles, its scale from 0 to most, and the months.
func (c *chart) frame(top float64, title, detail string, most float64, unit string) {
	c.text(chartLeft, top-10, inkColour, `font-size="14" font-weight="bold"`, title)
	c.text(chartLeft+yearWidth, top-10, faintColour, `text-anchor="end"`, detail)
	for _, share := range []float64{0, 0.5, 1} {
		y := top + stripHeight*(1-share)
		c.box(chartLeft, y-0.5, yearWidth, 1, gridColour)
		c.text(chartLeft-8, y+4, faintColour, `text-anchor="end"`, figure(most*share)+unit)
	}
	for month := 1; month <= 13; month++ {
		x := chartLeft + dayWidth*float64(firstDayOf(month))
		if c.box(x-0.5, top, 1, stripHeight+4, gridColour); month <= 12 {
			c.text(x+15*dayWidth, top+stripHeight+15, faintColour, `text-anchor="middle" font-size="11"`, time.Month(month).String()[:3])
		}
	}
}

// band fills each day between two shares of a strip's height.
func (c *chart) band(top float64, colour string, of func(day int) (low, high float64)) {
	fmt.Fprintf(c, `<path fill="%s" fill-opacity="0.85" d="`, colour)
	for d := range daysInYear {
		if low, high := of(d); high > low {
			fmt.Fprintf(c, "M%g %.1fh%gv%.1fh-%[3]gz", chartLeft+dayWidth*float64(d), top+stripHeight*(1-high), dayWidth, stripHeight*(high-low))
		}
	}
	c.WriteString("\"/>\n")
}

func (c *chart) box(x, y, width, height float64, colour string) {
	fmt.Fprintf(c, `<rect x="%g" y="%g" width="%g" height="%g" fill="%s"/>`+"\n", x, y, width, height, colour)
}

func (c *chart) text(x, y float64, colour, attributes, text string) {
	fmt.Fprintf(c, `<text x="%g" y="%g" fill="%s" %s>%s</text>`+"\n", x, y, colour, attributes, html.EscapeString(text))
}

// clip shortens a long name in the middle.
func clip(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most/2]) + "…" + string(letters[len(letters)-most/2:])
	}
	return text
}
