// Package layout holds the test of which package may import which.
package layout
