package budget

import "sync"

// Pool is a limit that the sessions of a batch share. It is safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	monitor limitMonitor
	spent   float64
}

// NewPool returns a pool from which some amount has been spent already. A limit of zero means no limit.
func NewPool(limit, spent float64, thresholds []float64, log Log) *Pool {
	return &Pool{
		monitor: limitMonitor{
			name:       "total budget",
			remedy:     "raise the limit with --total-budget",
			limit:      limit,
			thresholds: thresholds,
			log:        log,
		},
		spent: spent,
	}
}

// Spent returns what all of the pool's sessions have spent.
func (p *Pool) Spent() float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spent
}

// Check fails once the limit has been reached.
func (p *Pool) Check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.monitor.check(p.spent)
}

// Share is one session's part of a Pool.
type Share struct {
	pool *Pool
	// spent is guarded by pool.mu.
	spent float64
}

// Share returns a share for a new session.
func (p *Pool) Share() *Share { return &Share{pool: p} }

// Own returns what this session has spent.
func (s *Share) Own() float64 {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.spent
}

func (s *Share) add(amount float64) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.spent = roundUSD(s.spent + amount)
	s.pool.spent = roundUSD(s.pool.spent + amount)
}
