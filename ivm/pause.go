package ivm

import "github.com/crocoedge/crocoedge/ivm/internal/spill"

// abort unwinds the operators when a pause fails, which spares each of them an error path.
type abort struct{ err error }

func abortOn(pause func() error) func() {
	if pause == nil {
		return nil
	}
	return func() {
		if err := pause(); err != nil {
			panic(abort{err})
		}
	}
}

// attempt runs work unless *err is set, and sets *err if a pause or a lost state ends it.
func attempt(err *error, work func()) {
	if *err != nil {
		return
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			*err = cause.err
		case spill.Lost:
			*err = cause.Err
		default:
			panic(cause)
		}
	}()
	work()
}
