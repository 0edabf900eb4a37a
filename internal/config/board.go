package config

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/crocoedge/crocoedge/boards/profile"
)

// profileFolder is beside the configuration file, and holds the user's own profiles.
const profileFolder = "boards"

func boardKeys(c *Config) []key {
	return []key{
		{name: "board", initial: "auto", set: text(new(string))},
		{name: "memory.limit", set: size(&c.MemoryLimit, 0, math.MaxInt64)},
	}
}

// chooseBoard finds the profile, whose values take the place of the defaults.
func (l *loader) chooseBoard(s Sources) *Error {
	chosen := l.latest["board"]
	choice, folder := chosen.word(), ""
	if profile.IsPath(choice) {
		choice = chosen.locate(choice)
	}
	if file := l.fileName(s); file != "" {
		folder = filepath.Join(filepath.Dir(file), profileFolder)
	}
	board, err := profile.Find(choice, folder, l.root)
	if err != nil {
		return chosen.fault("", "%v", err)
	}
	l.config.Board = board
	l.layer = 0
	if err := l.applyProfile("memory.", board.Memory); err != nil {
		return err
	}
	return l.applyProfile("power.", board.Power)
}

func (l *loader) applyProfile(section string, values map[string]any) *Error {
	board := l.config.Board
	at, dir := Place{Source: cmp.Or(board.File, "the profile "+board.Name)}, ""
	if board.File != "" {
		dir = filepath.Dir(board.File)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if l.latest[section+name].layer > 0 {
			continue
		}
		if err := l.apply(setting{name: section + name, value: values[name], at: at, keyAt: at, dir: dir}); err != nil {
			return err
		}
	}
	return nil
}
