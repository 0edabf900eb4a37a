package bind

import (
	"slices"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// maxTopicBytes is MQTT's limit.
const maxTopicBytes = 65535

// checkTopic refuses what would make a broker drop the connection.
func (b *binder) checkTopic(l *syntax.Literal) {
	forbidden := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) }
	switch {
	case l.Text == "":
		b.fail(l, "a topic cannot be empty")
	case len(l.Text) > maxTopicBytes:
		b.fail(l, "a topic cannot be longer than %d bytes", maxTopicBytes)
	case strings.ContainsFunc(l.Text, forbidden):
		b.fail(l, "a topic cannot hold control characters")
	}
}

func (b *binder) topicFilter(l *syntax.Literal) string {
	b.checkTopic(l)
	levels := strings.Split(l.Text, "/")
	if levels[0] == "$share" {
		b.refuse(l, "a shared subscription ($share)")
	}
	for i, level := range levels {
		switch {
		case len(level) > 1 && strings.ContainsAny(level, "+#"):
			b.failHint(l, "write it like 'sensors/+/env' or 'sensors/#'", "a wildcard must be a whole topic level, not part of %q", level)
		case level == "#" && i < len(levels)-1:
			b.failHint(l, "+ stands for one level", "# must be the last level of a topic")
		case level == "*":
			b.warn(l, "* is not a wildcard in MQTT: + stands for one level, and # for all the rest")
		}
	}
	return l.Text
}

// topicTemplate cuts a PUBLISH TO topic at its placeholders: {gateway} and the names in key.
func (b *binder) topicTemplate(l *syntax.Literal, key []string) []catalog.TopicPart {
	b.checkTopic(l)
	if strings.HasPrefix(l.Text, "$") {
		b.fail(l, "topics that start with $ belong to the broker")
	}
	var parts []catalog.TopicPart
	for rest := l.Text; rest != ""; {
		text, after, opened := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(after, "}")
		switch {
		case strings.ContainsAny(text, "+#"):
			b.failHint(l, "put a PER column in the topic as {name}", "a topic to publish to cannot hold the wildcards + and #")
		case opened != closed || strings.Contains(text, "}"):
			b.fail(l, "the topic's { and } do not match")
		case text != "":
			parts = append(parts, catalog.TopicPart{Text: text})
		}
		if rest = after; opened {
			parts = append(parts, b.placeholder(l, name, key))
		}
	}
	return parts
}

func (b *binder) placeholder(at place, name string, key []string) catalog.TopicPart {
	index := slices.IndexFunc(key, func(column string) bool { return strings.EqualFold(column, name) })
	if strings.EqualFold(name, "gateway") {
		if index >= 0 {
			b.warn(at, "{gateway} is this gateway's name, not the PER column of that name")
		}
		return catalog.TopicPart{Gateway: true}
	}
	if index < 0 {
		b.failHint(at, choices(name, append([]string{"gateway"}, key...)), "{%s} is neither {gateway} nor a PER column", name)
	}
	return catalog.TopicPart{Key: index}
}
