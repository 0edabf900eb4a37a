// Package doctest reads the project's Markdown pages, for the tests that hold them to the product.
package doctest

import (
	"regexp"
	"strings"
)

// Block is a fenced block of a page.
type Block struct {
	Line           int
	Language, Text string
	// NotRun is the reason in a "<!-- not run: … -->" on the line before it.
	NotRun string
}

var notRun = regexp.MustCompile(`^<!-- not run: (.+) -->$`)

// Parse returns a page's blocks, and the page with their lines left empty.
func Parse(page string) (blocks []Block, prose string) {
	lines := strings.Split(page, "\n")
	var open *Block
	for i, line := range lines {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &Block{Line: i + 1, Language: language}
			if m := notRun.FindStringSubmatch(strings.TrimSpace(lines[max(i-1, 0)])); m != nil {
				open.NotRun = m[1]
			}
		case fence:
			blocks, open = append(blocks, *open), nil
		case open != nil:
			open.Text += line + "\n"
		default:
			continue
		}
		lines[i] = ""
	}
	return blocks, strings.Join(lines, "\n")
}

// Missing returns the first line of a shown output that the real one lacks, or "".
// An ellipsis stands for anything, and spaces for any number of them.
func Missing(shown, output string) string {
	for line := range strings.Lines(shown) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), "…", ".*")
		if !regexp.MustCompile(`(?m)^ *` + strings.ReplaceAll(pattern, " ", " +") + ` *$`).MatchString(output) {
			return line
		}
	}
	return ""
}
