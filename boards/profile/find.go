package profile

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/crocoedge/crocoedge/internal/suggest"
	"github.com/crocoedge/crocoedge/internal/textfile"
)

const (
	// Generic names the profile of a machine that no other matches.
	Generic      = "generic"
	extension    = ".toml"
	maxFileBytes = 64 << 10
)

//go:embed builtin/*.toml
var builtin embed.FS

// Names lists the built-in profiles.
func Names() (names []string) {
	entries, _ := builtin.ReadDir("builtin")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), extension))
	}
	return names
}

// IsPath reports whether a choice of board names a file.
func IsPath(choice string) bool {
	return strings.Contains(choice, "/") || strings.HasSuffix(strings.ToLower(choice), extension)
}

// Find returns the profile that choice names: auto, a name or a path. The profiles in
// folder, which may be "" or missing, come before the built-in ones. The machine's /proc and /sys are under root.
func Find(choice, folder, root string) (*Profile, error) {
	if IsPath(choice) {
		return readFile(choice)
	}
	files := filesIn(folder)
	if choice == "" || strings.EqualFold(choice, "auto") {
		return detect(files, root)
	}
	var own []string
	for _, file := range files {
		if own = append(own, nameOf(file)); fold(nameOf(file)) == fold(choice) {
			return readFile(file)
		}
	}
	return readBuiltin(choice, own...)
}

func filesIn(folder string) (files []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, extension) && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}

func nameOf(file string) string { return strings.TrimSuffix(filepath.Base(file), extension) }

// fold makes "Raspberry Pi 4B", "rpi4" and "pi-4b" one name.
func fold(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	name = strings.NewReplacer("raspberrypi", "pi", "rpi", "pi", "model", "").Replace(name)
	return cmp.Or(shortNames[name], name)
}

var shortNames = map[string]string{"pi3": "pi3b", "pi4": "pi4b", "pizero": "pizerow", "pizero2": "pizero2w", "cm4": "picm4", "beaglebone": "beagleboneblack"}

func readBuiltin(choice string, own ...string) (*Profile, error) {
	names := Names()
	i := slices.IndexFunc(names, func(name string) bool { return fold(name) == fold(choice) })
	if i < 0 {
		names = append(own, names...)
		return nil, fmt.Errorf("unknown board %.40q; %s", choice,
			strings.TrimSpace(suggest.Hint(choice, names)+" Pick one of "+strings.Join(names, ", ")+", or give a profile's path"))
	}
	p := &Profile{Name: names[i]}
	text, err := builtin.ReadFile("builtin/" + p.Name + extension)
	if err != nil {
		return nil, err
	}
	return p, p.overlay(text)
}

// readFile takes what the file leaves out from the built-in profile that it is like.
func readFile(file string) (*Profile, error) {
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("read the board's profile: %w", err)
	}
	var head struct{ Like string }
	_ = toml.Unmarshal(text, &head) // overlay reports the fault, with its place.
	p, err := readBuiltin(cmp.Or(head.Like, Generic))
	if err != nil {
		return nil, fmt.Errorf("%s: like: %w", file, err)
	}
	p.Name, p.File = nameOf(file), file
	if err := p.overlay(text); err != nil {
		return nil, err
	}
	return p, nil
}

// Compatible returns the device tree's names for the machine under root, the most specific first.
func Compatible(root string) []string {
	for _, tree := range []string{"proc/device-tree", "sys/firmware/devicetree/base"} {
		if text, err := os.ReadFile(filepath.Join(root, tree, "compatible")); err == nil {
			return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 || r == '\n' })
		}
	}
	return nil
}

func detect(files []string, root string) (*Profile, error) {
	compatible := Compatible(root)
	var known []*Profile
	for _, file := range files {
		p, err := readFile(file)
		if err != nil {
			return nil, err
		}
		known = append(known, p)
	}
	if len(compatible) > 0 {
		for _, name := range Names() {
			p, err := readBuiltin(name)
			if err != nil {
				return nil, err
			}
			known = append(known, p)
		}
	}
	for _, name := range compatible {
		if i := slices.IndexFunc(known, func(p *Profile) bool { return slices.Contains(p.Compatible, name) }); i >= 0 {
			return known[i], nil
		}
	}
	return readBuiltin(Generic)
}
