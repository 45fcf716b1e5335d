//go:build linux && (amd64 || arm64)

package native

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// Bubblewrap's options that build the file system.
const (
	readOnly        = "--ro-bind"
	writable        = "--bind"
	symlink         = "--symlink"
	tmpfs           = "--tmpfs"
	remountReadOnly = "--remount-ro"
)

// layer is a bind mount, a symbolic link or an empty read-only directory in a sandbox's file system.
type layer struct {
	// option is readOnly, writable, symlink or tmpfs.
	option string
	// source is the resolved host path of a bind mount, or the text of a link.
	source string
	// target is the layer's path in the sandbox.
	target string
}

func (l layer) isBind() bool { return l.option == readOnly || l.option == writable }

// view is the file system that a sandbox sees. It starts empty.
type view struct {
	layers []layer
	// emptyFile is a host file with no content, which is mounted over a file to hide it.
	emptyFile string
}

// add adds a layer, unless the view already has one with the same target.
func (v *view) add(l layer) {
	if !slices.ContainsFunc(v.layers, func(other layer) bool { return other.target == l.target }) {
		v.layers = append(v.layers, l)
	}
}

// layerAt returns the innermost layer that contains a path of the sandbox. The zero layer is the empty root.
func (v *view) layerAt(name string) layer {
	var innermost layer
	for _, l := range v.layers {
		if _, below := fsutil.Below(l.target, name); below && len(l.target) > len(innermost.target) {
			innermost = l
		}
	}
	return innermost
}

// hasLayerIn reports whether any layer is at or below a path of the sandbox.
func (v *view) hasLayerIn(dir string) bool {
	return slices.ContainsFunc(v.layers, func(l layer) bool {
		_, below := fsutil.Below(dir, l.target)
		return below
	})
}

// outerLayers returns the layers that lie in no other layer, and not in one of kernelDirs.
func (v *view) outerLayers() []layer {
	return slices.DeleteFunc(slices.Clone(v.layers), func(l layer) bool {
		return v.layerAt(path.Dir(l.target)) != (layer{}) || fsutil.BelowAny(kernelDirs(), l.target)
	})
}

// hiddenPaths returns the paths in the sandbox that are hidden by an empty file or directory.
func (v *view) hiddenPaths() []string {
	var targets []string
	for _, l := range v.layers {
		if l.option == tmpfs || l.source == v.emptyFile {
			targets = append(targets, l.target)
		}
	}
	return targets
}

// followLinks returns where a path of the sandbox leads, after following the links that are layers of the view.
func (v *view) followLinks(name string) string {
	for range v.layers { // This bound ends a cycle of links.
		link := v.layerAt(name)
		if link.option != symlink {
			break
		}
		destination := link.source
		if !path.IsAbs(destination) {
			destination = path.Join(path.Dir(link.target), destination)
		}
		rest, _ := fsutil.Below(link.target, name)
		name = path.Join(destination, rest)
	}
	return name
}

// hide hides a resolved host path in each bind mount that shows it and for which selected returns true.
func (v *view) hide(file string, selected func(layer) bool) {
	for _, l := range slices.Clone(v.layers) {
		name, within := fsutil.Within(l.source, file)
		if !l.isBind() || !within || !selected(l) {
			continue
		}
		target := path.Join(l.target, name)
		if v.layerAt(target) != l {
			continue // Another layer already covers this path.
		}
		v.layers = slices.DeleteFunc(v.layers, func(other layer) bool { return other.target == target })
		if fsutil.IsDir(file) {
			v.add(layer{option: tmpfs, target: target})
		} else {
			v.add(layer{option: readOnly, source: v.emptyFile, target: target})
		}
	}
}

// args returns bubblewrap's arguments for the view, with each layer after the layers that contain it.
func (v *view) args() []string {
	depth := func(l layer) int { return strings.Count(l.target, "/") }
	layers := slices.Clone(v.layers)
	slices.SortStableFunc(layers, func(a, b layer) int { return cmp.Compare(depth(a), depth(b)) })

	var args, remounts []string
	for _, l := range layers {
		if l.option != tmpfs {
			args = append(args, l.option, l.source, l.target)
			continue
		}
		args = append(args, tmpfs, l.target)
		// A tmpfs becomes read-only last, because bubblewrap may have to create mount points in it.
		remounts = append(remounts, remountReadOnly, l.target)
	}
	return append(args, remounts...)
}

// parseMounts reads the layers back from bubblewrap's arguments, except for the links.
func parseMounts(args []string) []layer {
	var layers []layer
	for i, option := range args {
		switch {
		case (option == readOnly || option == writable) && i+2 < len(args):
			layers = append(layers, layer{option: option, source: args[i+1], target: args[i+2]})
		case option == tmpfs && i+1 < len(args):
			layers = append(layers, layer{option: option, target: args[i+1]})
		}
	}
	return layers
}
