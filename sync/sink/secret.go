package sink

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

const maxSecretBytes = 16 << 10

// Secret is a value, or a file that holds one. The file is read for each Put, so it may be replaced at any time.
type Secret struct{ Value, File string }

func (s Secret) given() bool { return s != Secret{} }

// read takes the name of the setting under upstream.
func (s Secret) read(key string) (string, error) {
	value := s.Value
	if s.File != "" {
		key += "_file"
		text, err := textfile.Read(s.File, maxSecretBytes)
		if err != nil {
			return "", fmt.Errorf("upstream.%s: %w", key, err)
		}
		if value = string(text); strings.TrimSpace(value) == "" {
			return "", fmt.Errorf("upstream.%s: %s is empty", key, s.File)
		}
	}
	if value = strings.TrimSpace(value); strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("upstream.%s: the value must be one line of text", key)
	}
	return value, nil
}
