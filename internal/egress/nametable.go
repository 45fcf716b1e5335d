package egress

import (
	"errors"
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
)

// maxNames is the most names that have an address at once. A further name replaces the one that was looked up
// longest ago, whose open connections stay open.
const maxNames = 256

// nameTable gives each allowed name that the sandbox looks up a loopback address of its own, and listens there on the
// name's ports. It opens nothing sooner, because a listener keeps the sandbox from binding that port on 0.0.0.0.
type nameTable struct {
	proxy        *proxy.Proxy
	group        *listenerGroup
	addressRange int
	// slots bounds the open connections to all names together.
	slots chan struct{}

	mu      sync.Mutex
	entries map[string]*nameEntry
	lookups int
	// warnedPorts holds the ports for which a failure to listen has had its warning.
	warnedPorts map[uint16]bool
}

// nameEntry is one name's address, with its listeners by port.
type nameEntry struct {
	name      string
	addr      netip.Addr
	listeners map[uint16]*limitedListener
	// lastLookup is the value of nameTable.lookups when the name was last looked up.
	lastLookup int
}

func newNameTable(proxy *proxy.Proxy, group *listenerGroup, addressRange int) *nameTable {
	return &nameTable{
		proxy:        proxy,
		group:        group,
		addressRange: addressRange,
		slots:        make(chan struct{}, client.MaxConnections),
		entries:      map[string]*nameEntry{},
		warnedPorts:  map[uint16]bool{},
	}
}

// open returns the address of a name, once its listeners are open. It fails if it can listen on none of the ports.
func (t *nameTable) open(name string, ports []uint16) (netip.Addr, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.entries[name]
	if entry == nil {
		t.makeRoom()
		entry = &nameEntry{name: name, addr: t.freeAddr(name), listeners: map[uint16]*limitedListener{}}
		t.entries[name] = entry
	}
	t.lookups++
	entry.lastLookup = t.lookups
	missing := slices.DeleteFunc(slices.Clone(ports), func(port uint16) bool { return entry.listeners[port] != nil })
	t.listen(entry, missing)
	if len(entry.listeners) == 0 {
		return netip.Addr{}, errors.New("none of the name's ports is free")
	}
	return entry.addr, nil
}

// listen opens the ports concurrently, so that a lookup waits for only one round trip.
func (t *nameTable) listen(entry *nameEntry, ports []uint16) {
	listeners := make([]*limitedListener, len(ports))
	errs := make([]error, len(ports))
	var requests sync.WaitGroup
	for i, port := range ports {
		requests.Go(func() {
			listeners[i], errs[i] = t.group.listenLimited(netip.AddrPortFrom(entry.addr, port), t.slots)
		})
	}
	requests.Wait()
	for i, port := range ports {
		target := allow.Target{Name: entry.name, Port: port}
		if errs[i] != nil {
			t.warnPortTaken(target, errs[i])
			continue
		}
		entry.listeners[port] = listeners[i]
		go t.proxy.ForwardName(t.group.ctx, listeners[i], target) // It ends with the listener.
	}
}

func (t *nameTable) warnPortTaken(target allow.Target, err error) {
	if t.warnedPorts[target.Port] || t.group.ctx.Err() != nil || errors.Is(err, client.ErrLost) {
		return
	}
	t.warnedPorts[target.Port] = true
	t.group.opener.log.Warnf("programs that ignore proxy settings cannot reach %s: %.200v; "+
		"if a server in the sandbox has port %d, make it listen on 127.0.0.1 instead of on every address",
		target, err, target.Port)
}

// makeRoom removes the entry that was looked up longest ago, if the table is full.
func (t *nameTable) makeRoom() {
	if len(t.entries) < maxNames {
		return
	}
	oldest := slices.MinFunc(slices.Collect(maps.Values(t.entries)), func(a, b *nameEntry) int {
		return a.lastLookup - b.lastLookup
	})
	delete(t.entries, oldest.name)
	for _, listener := range oldest.listeners {
		t.group.remove(listener.Listener, listener.close())
	}
}

// freeAddr derives an address from a hash of the name. So an address that a program has cached, from an entry or a
// command that is gone, is most unlikely to lead to another host.
func (t *nameTable) freeAddr(name string) netip.Addr {
	const firstRange = 64 // The addresses start at 127.64.0.0, away from those that servers and systems use.
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(name))
	for n := uint16(hash.Sum32()); ; n++ {
		addr := netip.AddrFrom4([4]byte{127, byte(firstRange + t.addressRange), byte(n >> 8), byte(n)})
		if !t.isTaken(addr) {
			return addr
		}
	}
}

func (t *nameTable) isTaken(addr netip.Addr) bool {
	for _, entry := range t.entries {
		if entry.addr == addr {
			return true
		}
	}
	return false
}
