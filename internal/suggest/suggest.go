// Package suggest finds the word that a user probably meant.
package suggest

import (
	"fmt"
	"strings"
)

// Nearest returns the known word closest to a mistyped one, or "" if none is close.
func Nearest(word string, known []string) string {
	typed := []rune(strings.ToLower(word))
	best, limit := "", min(len(typed)/3+2, 5)
	for _, candidate := range known {
		other := []rune(strings.ToLower(candidate))
		if max(len(typed)-len(other), len(other)-len(typed)) >= limit {
			continue
		}
		if d := distance(typed, other); d < limit && d < max(len(typed), len(other)) {
			best, limit = candidate, d
		}
	}
	return best
}

// Hint is Nearest as a question, or "" if no word is close.
func Hint(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return ""
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b []rune) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range current {
		current[j] = j
	}
	for i := range a {
		older, previous, current = previous, current, older
		current[0] = i + 1
		for j := range b {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			current[j+1] = min(replace, previous[j+1]+1, current[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[j+1] = min(current[j+1], older[j-1]+1)
			}
		}
	}
	return current[len(b)]
}
