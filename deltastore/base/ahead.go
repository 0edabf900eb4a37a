package base

const (
	// rowsBeforeAhead are read alone, so that a short scan, or one that a LIMIT ends, wakes no second core.
	rowsBeforeAhead = 32 << 10
	// A parcel has enough rows that decoding them takes much longer than waking a goroutine.
	parcelBytes, parcelGroups = 256 << 10, 8
	// A row group that is larger than any parcel may be is read alone.
	maxParcelBytes, parcelsAhead = 1 << 20, 3
)

func (s *scan) worthReadingAhead(file *openedFile, groups []int) bool {
	return s.SpareCore != nil && s.loaded >= rowsBeforeAhead && len(groups) > parcelsAhead && s.parcelSize(file, groups) > 0 && s.SpareCore()
}

// readAhead hands on row groups that a second goroutine decodes, in order, for as long as the core is spare.
// It returns those that are left, and whether the consumer wants more. By then the goroutine has ended.
func (s *scan) readAhead(e *entry, file *openedFile, groups []int) (left []int, more bool) {
	empty, full := make(chan *parcel, parcelsAhead), make(chan *parcel, parcelsAhead)
	var bug any
	go func() {
		defer close(full)
		defer func() { bug = recover() }()
		for p := range empty {
			s.loader.fill(p, file)
			full <- p
		}
	}()
	defer func() {
		for close(empty); len(empty) > 0; {
			<-empty
		}
		for range full {
		}
	}()
	ordered := 0
	order := func(p *parcel) {
		if n := s.parcelSize(file, groups); n > 0 {
			p.groups, groups = groups[:n], groups[n:]
			empty <- p
			ordered++
		}
	}
	for i := range s.parcels {
		order(&s.parcels[i])
	}
	for ; ordered > 0; ordered-- {
		p, ok := <-full
		if !ok {
			panic(bug) // where the consumer can recover from it, as it could without a second goroutine
		}
		if !s.handOn(p, e, file) {
			return nil, false
		}
		if s.SpareCore() {
			order(p)
		}
	}
	return groups, true
}

// parcelSize returns how many of some row groups the next parcel takes. It is 0 if the first is too large, or nothing of it is read.
func (s *scan) parcelSize(file *openedFile, groups []int) (n int) {
	for total := int64(0); n < min(len(groups), parcelGroups) && total < parcelBytes; n++ {
		bytes := s.loader.bytes(file, groups[n])
		if total += bytes; bytes == 0 || total > maxParcelBytes {
			break
		}
	}
	return n
}
