package config

import (
	"os"
	"path/filepath"
	"strings"
)

// serviceCredentials lets root's commands read what the packaged service reads.
const serviceCredentials = "run/credentials/crocoedge.service"

// findCredentials notes where systemd has put the service's secrets.
func (l *loader) findCredentials(s Sources) {
	if l.fileName(s) == filepath.Join(l.root, defaultFile) {
		l.credentials = filepath.Join(l.root, serviceCredentials)
	}
	for _, pair := range s.Environ {
		if dir, found := strings.CutPrefix(pair, "CREDENTIALS_DIRECTORY="); found && dir != "" {
			l.credentials = dir
		}
	}
}

// baseOf returns the directory that a setting's path is relative to: that of the credentials, if it names one.
func (l *loader) baseOf(s setting) string {
	if name, _ := s.value.(string); l.credentials != "" && strings.HasSuffix(s.name, "_file") && filepath.IsLocal(name) {
		if _, err := os.Stat(filepath.Join(l.credentials, name)); err == nil {
			return l.credentials
		}
	}
	return s.dir
}
