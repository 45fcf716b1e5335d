package budget

import (
	"sync"

	"parallel-cc/internal/hint"
)

// Pool is a limit that several sessions draw on. It is safe for concurrent use.
type Pool struct {
	mu    sync.Mutex
	gauge gauge
	spent float64
}

// NewPool starts with what has been spent already. A limit of zero is none.
func NewPool(limit, spent float64, thresholds []float64, log Log) *Pool {
	return &Pool{gauge: gauge{name: "total budget", limit: limit, thresholds: thresholds, log: log}, spent: spent}
}

// Spent is in US dollars.
func (p *Pool) Spent() float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spent
}

// Check fails once the limit is reached.
func (p *Pool) Check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return hint.With(p.gauge.read(p.spent, true), "allow more with --total-budget")
}

// Share is one session's part in a Pool.
type Share struct {
	*Pool
	own float64
}

// Share returns a new one.
func (p *Pool) Share() *Share { return &Share{Pool: p} }

// Own is what this session has spent.
func (s *Share) Own() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.own
}

func (s *Share) add(dollars float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own, s.spent = rounded(s.own+dollars), rounded(s.spent+dollars)
}
