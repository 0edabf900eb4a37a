package core_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// image is a tree of files, by their paths within it. A directory's content is nil.
type image map[string][]byte

// imageOf is what a kill leaves: all that was handed to the kernel.
func imageOf(root string) image {
	files := image{}
	must(0, filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if name := must(filepath.Rel(root, path)); entry.IsDir() {
			files[name] = nil
		} else if entry.Name() != "reserve" {
			files[name] = must(os.ReadFile(path))
		}
		return err
	}))
	return files
}

func (files image) restore(root string) {
	must(0, os.RemoveAll(root))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path := filepath.Join(root, name); files[name] == nil {
			must(0, os.MkdirAll(path, 0o755))
		} else {
			must(0, os.WriteFile(path, files[name], 0o600))
		}
	}
}

// platter follows syncs, to say what a power cut leaves: each file and directory as it was when last synced.
type platter struct {
	nodes map[uint64]*node // by inode
}

type node struct {
	// file stays open so that its inode is not reused.
	file    *os.File
	content []byte
	entries map[string]*node
}

func (p *platter) nodeAt(path string) *node {
	info := must(os.Stat(path))
	inode := info.Sys().(*syscall.Stat_t).Ino
	if p.nodes[inode] == nil {
		p.nodes[inode] = &node{file: must(os.Open(path))}
		if !info.IsDir() {
			p.nodes[inode].content = []byte{}
		}
	}
	return p.nodes[inode]
}

func (p *platter) sync(path string) {
	n := p.nodeAt(path)
	if n.content != nil {
		n.content = must(os.ReadFile(path))
		return
	}
	n.entries = map[string]*node{}
	for _, entry := range must(os.ReadDir(path)) {
		n.entries[entry.Name()] = p.nodeAt(filepath.Join(path, entry.Name()))
	}
}

func (p *platter) image(root string) image {
	files := image{}
	var add func(name string, n *node)
	add = func(name string, n *node) {
		files[name] = n.content
		for child, n := range n.entries {
			add(filepath.Join(name, child), n)
		}
	}
	add(".", p.nodeAt(root))
	return files
}

func (p *platter) close() {
	for _, n := range p.nodes {
		_ = n.file.Close()
	}
}
