//go:build manual

package main

import (
	"log"
	"os"

	"github.com/crocoedge/crocoedge/cmd/crocoedge/internal/manual"
)

// With the tag "manual", the program writes its man pages and completions under the directory that it is given, and does nothing else.
func init() {
	if len(os.Args) != 2 {
		log.Fatal("name the directory that stands for /usr/share")
	}
	if err := manual.Write(newRootCommand(), os.Args[1], version); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
