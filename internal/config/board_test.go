package config

import (
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/boards/profile"
)

const compatible = "proc/device-tree/compatible"

func TestEveryBoardIsDetectedAndFitsItsMemory(t *testing.T) {
	for _, name := range profile.Names() {
		inTree(t, nil)
		c := mustLoad(t, Sources{Set: []string{"board=" + strings.ToUpper(name)}})
		board := c.Board
		if name != profile.Generic && (c.Memory.Query >= c.MemoryLimit || c.MemoryLimit > int64(board.RAMMiB)<<19) {
			t.Errorf("%s: %d bytes for a query and %d in all", name, c.Memory.Query, c.MemoryLimit)
		}
		for _, id := range board.Compatible {
			inTree(t, map[string]string{compatible: "acme,carrier\x00" + id + "\x00some,soc\x00"})
			same(t, mustLoad(t, Sources{}).Board.Name, name)
		}
	}
}

func TestAProfileGivesDefaults(t *testing.T) {
	inTree(t, map[string]string{
		compatible: "raspberrypi,model-zero-w\x00", "etc/c.toml": "", "plain.toml": "",
		"etc/boards/hut.toml": "like = 'Raspberry Pi Zero W'\ncompatible = ['raspberrypi,model-zero-w']\nidle.watts = 0.9\npower = {source = 'file:level', poll = '5m'}",
	})
	c := mustLoad(t, Sources{File: "etc/c.toml", Set: []string{"power.poll=1s"}})
	same(t, c.Board.Name+" "+c.Power.Source+" "+c.Power.Poll.String(), "hut file:etc/boards/level 1s")
	same(t, c.Board.Idle, profile.Draw{Watts: 0.9, Basis: "given by the profile"})
	same(t, c.Board.Loaded.Watts, 1.2)
	same(t, c.Memory.Query, 64<<20)
	same(t, c.IsSet("power.source") || len(c.Warnings) > 0, false)
	same(t, mustLoad(t, Sources{File: "plain.toml"}).Board.Name, "pi-zero-w")
	same(t, mustLoad(t, Sources{Set: []string{"board=etc/boards/hut.toml"}}).Board.Name, "hut")
	same(t, mustLoad(t, Sources{Set: []string{"board=generic"}}).Memory.Query, 128<<20)
}

func TestBadBoards(t *testing.T) {
	inTree(t, map[string]string{
		"key.toml": "\nidle.wats = 1", "nan.toml": "idle.watts = nan", "size.toml": "memory.query = 'lots'", "like.toml": "like = 'vax'", "cut.toml": "[idle",
	})
	for choice, want := range map[string]string{
		"pi-6": "Pick one of beaglebone-black, generic,", "gone.toml": "gone.toml", "key.toml": `key.toml:2:1: unknown key "idle.wats"`,
		"nan.toml": "the watts must rise", "size.toml": "size.toml: memory.query", "like.toml": "like: unknown board", "cut.toml": "cut.toml:1:",
	} {
		if _, err := load(Sources{Set: []string{"board=" + choice}}, "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", choice, err, want)
		}
	}
}
