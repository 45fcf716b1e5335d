package config

import "strings"

// fold makes memoryLimit, memory-limit and MEMORY_LIMIT one key.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// nearest returns the candidate most like word, and whether it is so close that
// word is probably a slip of the fingers.
func nearest(word string, candidates []string) (best string, isClose bool) {
	word = fold(word[:min(len(word), 100)])
	least := 0
	for _, candidate := range candidates {
		distance := editDistance(word, fold(candidate))
		if len(word) >= 3 && strings.HasPrefix(fold(candidate), word) {
			distance = min(distance, 3) // "memory" is nearer memoryLimit than network
		}
		if best == "" || distance < least {
			best, least = candidate, distance
		}
	}
	return best, best != "" && least <= min(2, (len(best)+1)/4)
}

// editDistance counts insertions, deletions, changes, and swaps of neighbours.
func editDistance(a, b string) int {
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
