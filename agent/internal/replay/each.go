package replay

import "github.com/crocoedge/crocoedge/internal/capture"

// Each passes the remaining messages to take, for as long as it returns true.
func (f *Feed) Each(take func(*capture.Message) bool) error {
	for f.next != nil {
		if f.Messages++; !take(f.next) {
			return nil
		}
		if err := f.advance(); err != nil {
			return err
		}
	}
	return nil
}
