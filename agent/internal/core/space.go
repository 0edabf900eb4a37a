package core

import (
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	leastSegmentBytes = 96 << 10
	leastReserveBytes = 256 << 10
	mostReserveBytes  = 16 << 20
	// sundryBytes covers the manifests, the folders, and the room that a new log file takes ahead.
	sundryBytes = 192 << 10
	// firstLoanBytes is what the reserve first gives up for a commit. Another program may take what is left over.
	firstLoanBytes = 16 << 10
	// A full disk is looked at again after these waits, and those between.
	firstProbe, longestProbe = 2 * time.Second, time.Minute
)

// space keeps the data directory within store.max_size, and the agent working on a full disk.
type space struct {
	reserve *deltastore.Reserve
	// scale is the lesser of the budget and the disk. Log files and the reserve are sized by it.
	scale, segment int64
	// baseBytes is the size of the base tables, as of baseAt stirs.
	baseBytes int64
	baseAt    uint64

	// diskFull is set from a write that found no room until there is room beyond the reserve again.
	diskFull  bool
	probeAt   time.Duration
	probeWait time.Duration
	// making is set while a job makes room.
	making bool
	// stuck is the situation in which the last such job fell short, or nil. Another is of no use until that changes.
	stuck *situation
	// told is the last state announced.
	told string
	// hurriedAt is how far the base tables went when an early upload was last considered.
	hurriedAt uint64
	failure   failure
}

type situation struct {
	used, reserve int64
	// sent rises as rows reach upstream.
	sent uint64
}

func (c *Core) openSpace() error {
	p := &c.storage.space
	if p.scale = c.env.Config.Store.MaxSize; c.store.DiskBytes() > 0 {
		p.scale = min(p.scale, c.store.DiskBytes())
	}
	p.segment = c.store.LimitSegments(max(p.scale/32, leastSegmentBytes))
	p.reserve, p.told = c.store.Reserve(), spaceOK
	if c.env.Role == Live {
		c.refill()
	}
	c.storage.lacks = map[*view]*lack{}
	return nil
}

// reserveTarget has room for a log file, its compaction and a checkpoint.
func (c *Core) reserveTarget() int64 {
	scale := c.storage.space.scale
	return min(min(max(scale/8, leastReserveBytes), mostReserveBytes)+c.store.CheckpointBytes(), scale/4)
}

// usedBytes is the size of the data directory without the reserve.
func (c *Core) usedBytes() int64 {
	p := &c.storage.space
	if p.baseAt != c.stirs || p.making {
		p.baseBytes, p.baseAt = c.tables.Bytes(), c.stirs
	}
	_, spooled := c.spool.Pending()
	return c.store.Bytes() + p.baseBytes + spooled + c.memory.files.bytes
}

// ceiling is the most that usedBytes may reach, if a commit or a checkpoint is still to fit.
func (c *Core) ceiling() int64 {
	return c.env.Config.Store.MaxSize - c.reserveTarget() - sundryBytes - c.store.CheckpointBytes()
}

// overBudget leaves room for what arrives while room is made.
func (c *Core) overBudget() bool { return c.usedBytes() > c.ceiling()-2*c.storage.space.segment }

// reserveBelow reports whether a full disk has left the reserve with less than so many quarters.
func (c *Core) reserveBelow(quarters int64) bool {
	p := &c.storage.space
	return p.diskFull && p.reserve.Bytes() < c.reserveTarget()/4*quarters
}

// refill takes the reserve back, before another program takes the space.
func (c *Core) refill() {
	if c.env.Role == Live && !c.storage.space.reserve.Resize(c.reserveTarget()) {
		c.noteDiskFull()
	}
}

func (c *Core) noteDiskFull() {
	if p := &c.storage.space; !p.diskFull && c.env.Role == Live {
		p.diskFull, p.probeWait, p.probeAt = true, firstProbe, c.now.Mono+firstProbe
	}
}

// lend gives up enough of the reserve for a job to write a file, if the disk is full.
func (c *Core) lend() {
	if p := &c.storage.space; p.diskFull {
		p.reserve.Resize(p.reserve.Bytes() - p.segment - c.store.CheckpointBytes()*3/2 - 2*firstLoanBytes)
	}
}

// drawingOnReserve runs a write that may be repeated, and gives it as little of the reserve as it takes.
func (c *Core) drawingOnReserve(write func() error) error {
	err := write()
	if !deltastore.NoSpace(err) {
		return err
	}
	c.noteDiskFull()
	reserve := c.storage.space.reserve
	before := reserve.Bytes()
	for loan := int64(firstLoanBytes); deltastore.NoSpace(err) && reserve.Bytes() > 0; loan *= 2 {
		held := reserve.Bytes()
		if reserve.Resize(held - loan); reserve.Bytes() == held {
			break
		}
		err = write()
	}
	reserve.Resize(before)
	return err
}

// planSpace starts making room when it is short. While all is well it sets no timer.
func (c *Core) planSpace() {
	p := &c.storage.space
	if p.diskFull {
		c.probeDisk()
	}
	c.hurryUpload()
	if p.making {
		return
	}
	if !c.overBudget() && (c.storage.writing || !c.reserveBelow(2)) && (p.stuck == nil || !c.reserveBelow(3)) {
		p.stuck = nil
	} else if c.worthTrying() && c.mayRetry(&p.failure) {
		p.making = true
		c.start(c.makeRoom, func(err error) {
			p.making = false
			c.noteUnlessStopping(&p.failure, "making room", "the store", err)
		})
		return
	}
	c.tellSpace()
}

func (c *Core) situation() *situation {
	now := &situation{used: c.usedBytes(), reserve: c.storage.space.reserve.Bytes()}
	for _, s := range c.allSources() {
		if !s.isTable() && s.def.Sync {
			now.sent += min(c.upstreamThrough(s), c.tables.Through(s.def.Name))
		}
	}
	return now
}

func (c *Core) worthTrying() bool {
	p := &c.storage.space
	if p.stuck == nil || p.failure.count > 0 {
		return true
	}
	now := c.situation()
	return now.sent != p.stuck.sent || now.used >= p.stuck.used+p.segment/2 || now.reserve < p.stuck.reserve/2
}

// probeDisk keeps the reserve as large as a full disk allows, and notices when there is room again.
func (c *Core) probeDisk() {
	p := &c.storage.space
	if !c.reached(p.probeAt) {
		return
	}
	p.probeWait = min(2*p.probeWait, longestProbe)
	p.probeAt = c.now.Mono + p.probeWait
	if c.storage.writing {
		c.wakeAt(p.probeAt)
		return
	}
	p.diskFull = !p.reserve.Resize(c.reserveTarget() + p.segment)
	if c.refill(); p.diskFull {
		c.wakeAt(p.probeAt)
	} else {
		// What failed for want of room need not wait out its back-off.
		c.storage.compaction.retryAt, p.failure.retryAt = c.now.Mono, c.now.Mono
	}
}

// blocked reports whether intake has stopped, as store.when_full = block asks.
func (c *Core) blocked() bool { return c.storage.space.stuck != nil && c.blocks() }

func (c *Core) blocks() bool { return c.env.Config.Store.WhenFull == "block" }

// outOfRoom reports whether messages must wait: for good, or for a moment because they come faster than room is made.
func (c *Core) outOfRoom() bool {
	p := &c.storage.space
	return c.blocked() || p.making && (c.usedBytes() > c.ceiling()-p.segment || p.diskFull)
}

// hurryUpload brings the next upload forward once rows that wait for it fill half the room.
func (c *Core) hurryUpload() {
	p, u := &c.storage.space, &c.upstream
	if u.sink == nil || u.busy || p.hurriedAt == c.storage.compacted || !c.Allows(powerpolicy.Upload) {
		return
	}
	p.hurriedAt = c.storage.compacted
	room := c.ceiling() - 2*p.segment - c.store.Bytes()
	if p.diskFull {
		room = min(room, p.baseBytes)
	}
	if c.usedBytes(); p.baseBytes <= room/2 {
		return
	}
	var waiting int64
	for _, s := range c.allSources() {
		if through := c.sentThrough(s); !s.isTable() {
			for _, f := range c.tables.Files(s.def.Name) {
				if f.To > through {
					waiting += f.Bytes
				}
			}
		}
	}
	if waiting <= room/2 {
		return
	}
	if c.env.Role == Replay && u.failure.count == 0 {
		c.SyncWithinBudget(func(error) {}) // It notes its own failure.
	}
	for _, s := range u.schedules {
		c.setOwed(s, s.owes|owesRows)
	}
}

// CheckRoom says why a driver that cannot hold messages back must give up, or is nil.
func (c *Core) CheckRoom() error {
	if !c.blocked() {
		return nil
	}
	return fmt.Errorf("the store has reached store.max_size (%d bytes), and store.when_full is block", c.env.Config.Store.MaxSize)
}
