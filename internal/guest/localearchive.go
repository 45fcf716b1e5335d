//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	localeArchiveMagic = 0xde020109
	// maxLocaleTable bounds each table that is read. Those of an archive with every locale have less than 32 KiB.
	maxLocaleTable = 1 << 20
)

// localeArchiveHeader is the start of glibc's locale-archive. Offsets count from the start of the file.
type localeArchiveHeader struct {
	Magic, Serial                       uint32
	SlotsOffset, SlotsUsed, SlotCount   uint32
	NamesOffset, NamesUsed, NamesLength uint32
}

// archivedLocales returns the names in a locale archive, or none if the file is missing or damaged.
func archivedLocales(path string) []string {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	var header localeArchiveHeader
	err = binary.Read(io.NewSectionReader(file, 0, maxLocaleTable), binary.NativeEndian, &header)
	if err != nil || header.Magic != localeArchiveMagic {
		return nil
	}
	// A slot of the hash table holds a hash, the offset of a name, and the offset of the locale's record.
	const slotSize = 12
	slots := readLocaleTable(file, header.SlotsOffset, int64(header.SlotCount)*slotSize)
	text := readLocaleTable(file, header.NamesOffset, int64(header.NamesUsed))
	var names []string
	for ; len(slots) >= slotSize; slots = slots[slotSize:] {
		start := int64(binary.NativeEndian.Uint32(slots[4:])) - int64(header.NamesOffset)
		isUsed := binary.NativeEndian.Uint32(slots[8:]) != 0
		if isUsed && start >= 0 && start < int64(len(text)) {
			name, _, _ := bytes.Cut(text[start:], []byte{0})
			names = append(names, string(name))
		}
	}
	return names
}

// readLocaleTable returns as much of a table as can be read.
func readLocaleTable(file *os.File, offset uint32, size int64) []byte {
	table := make([]byte, min(size, maxLocaleTable))
	n, _ := file.ReadAt(table, int64(offset))
	return table[:n]
}
