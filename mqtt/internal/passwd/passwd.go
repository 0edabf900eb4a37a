// Package passwd checks passwords against a file made by mosquitto_passwd. It reads the $6$
// (salted SHA-512) and $7$ (PBKDF2-SHA512) forms, and refuses any other, plain text included.
package passwd

import (
	"crypto/pbkdf2"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

const maxRounds = 10_000_000

// Users maps user names to their hashed passwords.
type Users map[string]secret

type secret struct {
	rounds     int // 0 for the $6$ form
	salt, hash []byte
}

// Load reads a password file. Its errors give the line but never quote it.
func Load(path string) (Users, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	users := Users{}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, hashed, _ := strings.Cut(line, ":")
		s, err := parse(hashed)
		if _, twice := users[name]; twice || name == "" {
			err = errors.New("the user name is empty or was given before")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		users[name] = s
	}
	return users, nil
}

func parse(hashed string) (s secret, err error) {
	parts := strings.Split(hashed, "$")
	switch {
	case len(parts) == 4 && strings.HasPrefix(hashed, "$6$"):
	case len(parts) == 5 && strings.HasPrefix(hashed, "$7$"):
		if s.rounds, err = strconv.Atoi(parts[2]); err != nil || s.rounds < 1 || s.rounds > maxRounds {
			return s, fmt.Errorf("the iteration count is not from 1 to %d", maxRounds)
		}
	default:
		return s, errors.New("expected USER:$7$… or USER:$6$… (mosquitto_passwd -U hashes a plain-text file)")
	}
	if s.salt, err = base64.StdEncoding.DecodeString(parts[len(parts)-2]); err == nil {
		s.hash, err = base64.StdEncoding.DecodeString(parts[len(parts)-1])
	}
	if err != nil || len(s.hash) != sha512.Size {
		return s, errors.New("the salt or hash is damaged: set the password again with mosquitto_passwd")
	}
	return s, nil
}

// Allow reports whether password is the user's.
func (u Users) Allow(name, password string) bool {
	s, known := u[name]
	if !known {
		// Do comparable work, so that timing does not single out the names that exist.
		for _, other := range u {
			other.matches(password)
			break
		}
		return false
	}
	return s.matches(password)
}

func (s secret) matches(password string) bool {
	if s.rounds == 0 {
		sum := sha512.Sum512(append([]byte(password), s.salt...))
		return subtle.ConstantTimeCompare(sum[:], s.hash) == 1
	}
	key, err := pbkdf2.Key(sha512.New, password, s.salt, s.rounds, sha512.Size)
	return err == nil && subtle.ConstantTimeCompare(key, s.hash) == 1
}
