package broker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"parallel-cc/internal/egress/budget"
)

const (
	// maxEvent bounds the part of a reply that is held to be read.
	maxEvent = 32 << 20
	// These are for estimates. The second counts thinking, which a stream need not show.
	bytesPerToken   = 3
	tokensPerSecond = 50
)

// usage is the API's. In a stream, each figure is a total so far.
type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheSplit struct {
		Hour int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	ServerTools struct {
		WebSearches int64 `json:"web_search_requests"`
	} `json:"server_tool_use"`
	Speed string `json:"speed"`
	Place string `json:"inference_geo"`

	Iterations []usage `json:"iterations"`
	// Type and Model are an iteration's.
	Type  string `json:"type"`
	Model string `json:"model"`
}

// event is one of a stream, or a whole reply that is no stream.
type event struct {
	Type    string   `json:"type"`
	Model   string   `json:"model"`
	Usage   *usage   `json:"usage"`
	Message *event   `json:"message"`
	Block   handover `json:"content_block"`
	Delta   struct {
		Text     string `json:"text"`
		Thinking string `json:"thinking"`
		JSON     string `json:"partial_json"`
	} `json:"delta"`
}

// meter charges for a reply as it passes.
type meter struct {
	bill    *budget.Bill
	started time.Time
	// requestSize is for a reply that ends before it has told of its input.
	requestSize int
	streamed    bool
	askedFast   bool

	pending []byte
	own     budget.Usage
	// extra is the work of the reply's other iterations.
	extra []budget.Usage
	// written counts the output since the last figures.
	written         int
	told, concluded bool
	// failed is set by an error event.
	failed bool
}

func (m *meter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		line, after, whole := rest, []byte(nil), false
		if m.streamed {
			line, after, whole = bytes.Cut(rest, []byte("\n"))
		}
		if rest = after; len(m.pending) < maxEvent {
			m.pending = append(m.pending, line...)
		}
		if whole {
			if data, ok := bytes.CutPrefix(m.pending, []byte("data:")); ok {
				m.read(data)
			}
			m.pending = m.pending[:0]
		}
	}
	return len(p), nil
}

func (m *meter) read(data []byte) {
	var e event
	_ = json.Unmarshal(data, &e) // what cannot be read is estimated
	if e.Type == "message_start" && e.Message != nil {
		e.Model, e.Usage = e.Message.Model, e.Message.Usage
	}
	if e.Block.Type == "fallback" {
		m.handOver(e.Block)
	}
	m.written += len(e.Delta.Text) + len(e.Delta.Thinking) + len(e.Delta.JSON)
	if m.failed = m.failed || e.Type == "error"; e.Usage == nil {
		return
	}
	m.own.Model = cmp.Or(modelName(e.Model), m.own.Model)
	m.own = e.Usage.over(m.own)
	if len(e.Usage.Iterations) > 0 {
		m.own, m.extra = splitIterations(m.own, e.Usage.Iterations, m.askedFast)
	}
	m.told, m.concluded, m.written = true, e.Type != "message_start", 0
	m.charge()
}

// over returns earlier with the figures that u has raised.
func (u usage) over(earlier budget.Usage) budget.Usage {
	next := earlier
	next.Input, next.Output, next.CacheRead = max(next.Input, u.Input), max(next.Output, u.Output), max(next.CacheRead, u.CacheRead)
	next.CacheWrite1h = max(next.CacheWrite1h, u.CacheSplit.Hour)
	next.CacheWrite = max(0, max(earlier.CacheWrite+earlier.CacheWrite1h, u.CacheWrite)-next.CacheWrite1h)
	next.WebSearches = max(next.WebSearches, u.ServerTools.WebSearches)
	if next.USOnly = next.USOnly || u.Place == "us"; u.Speed != "" {
		next.Fast = u.Speed == "fast"
	}
	return next
}

func (m *meter) charge() { m.bill.Set(append([]budget.Usage{m.own}, m.extra...)...) }

// close estimates what a reply that was cut short has not reported.
func (m *meter) close() {
	if !m.streamed {
		m.written = len(m.pending)
		m.read(m.pending)
	}
	// An error before anything else is a refusal, as with an error status.
	if m.concluded || (m.failed && !m.told && m.written == 0) {
		return
	}
	if !m.told {
		m.own.Input = estimate(m.requestSize)
	}
	m.own.Output += max(estimate(m.written), tokensPerSecond*int64(time.Since(m.started)/time.Second))
	m.charge()
}

func estimate(size int) int64 { return int64(size+bytesPerToken-1) / bytesPerToken }
