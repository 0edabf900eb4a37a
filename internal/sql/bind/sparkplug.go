package bind

import "github.com/crocoedge/crocoedge/internal/sparkplug"

// sparkplugOptions checks that the topic suits the format, and returns the option rebirth.
func (b *binder) sparkplugOptions(set options, format string) (rebirth bool) {
	if format != "sparkplug" {
		if set["rebirth"].Value != nil {
			b.failHint(set["rebirth"].Name, "add format = 'sparkplug'", "the format %s has no births", format)
		}
		return false
	}
	if topic := b.text(set, "topic"); topic != nil && sparkplug.Companions(b.topicFilter(topic)) == nil {
		b.failHint(topic, "write it like 'spBv1.0/plant/#' or 'spBv1.0/+/DDATA/+/+'", "the topic %q matches no Sparkplug birth or data", topic.Text)
	}
	return b.choice(set, "rebirth", "false", "true") == "true"
}
