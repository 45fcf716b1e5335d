package config

import "strings"

// foldKey returns one spelling for keys such as memoryLimit, memory-limit and MEMORY_LIMIT.
func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// sameKey reports whether a and b are spellings of the same key.
func sameKey(a, b string) bool { return foldKey(a) == foldKey(b) }

// nearest returns the candidate that is most like word, and whether word is probably a typo for that candidate.
func nearest(word string, candidates []string) (best string, isClose bool) {
	const (
		// maxCompared bounds the work that a very long word can cause.
		maxCompared = 100
		// A word of minPrefix bytes or more that starts a candidate is at most prefixDistance
		// from that candidate, so that "memory" is nearer to memoryLimit than to network.
		minPrefix, prefixDistance = 3, 3
	)
	word = foldKey(word[:min(len(word), maxCompared)])
	bestDistance := 0
	for _, candidate := range candidates {
		folded := foldKey(candidate)
		distance := editDistance(word, folded)
		if len(word) >= minPrefix && strings.HasPrefix(folded, word) {
			distance = min(distance, prefixDistance)
		}
		if best == "" || distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	// A typo is one edit for about every four letters, and two edits at most.
	return best, best != "" && bestDistance <= min(2, (len(best)+1)/4)
}

// editDistance returns how many insertions, deletions, substitutions and swaps of adjacent bytes turn a into b.
func editDistance(a, b string) int {
	// d[i][j] is the distance from a[:i] to b[:j].
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
