package broker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"parallel-cc/internal/egress/budget"
)

// maxEventSize limits the part of a response that the meter buffers.
const maxEventSize = 32 << 20

// These rates estimate usage that a response did not report.
const (
	bytesPerToken = 3
	// tokensPerSecond accounts for thinking, which a stream need not show.
	tokensPerSecond = 50
)

// reportState says how much usage a response has reported.
type reportState int

const (
	reportedNothing reportState = iota
	// reportedInput follows a message_start event.
	reportedInput
	reportedAll
)

// meter is a writer that reads a response as it is relayed, and keeps the bill up to date.
type meter struct {
	bill      *budget.Bill
	pricer    *pricer
	startedAt time.Time
	// requestSize is used to estimate the input of a response that ends before it reports any usage.
	requestSize int
	// streamed says that the response consists of server-sent events. It is set before the first Write.
	streamed bool
	// buffer holds the incomplete last line of a stream, or the whole of a response that is not streamed.
	buffer []byte
	usage  responseUsage
}

func newMeter(bill *budget.Bill, pricer *pricer, request requestInfo, requestSize int) *meter {
	return &meter{
		bill:        bill,
		pricer:      pricer,
		startedAt:   time.Now(),
		requestSize: requestSize,
		usage: responseUsage{
			requestedFast: request.fast,
			answer:        modelUsage{model: request.model, fast: request.fast},
		},
	}
}

func (m *meter) Write(p []byte) (int, error) {
	if !m.streamed {
		m.appendToBuffer(p)
		return len(p), nil
	}
	for piece := range bytes.Lines(p) {
		piece, endsLine := bytes.CutSuffix(piece, []byte("\n"))
		m.appendToBuffer(piece)
		if !endsLine {
			break
		}
		if data, isData := bytes.CutPrefix(m.buffer, []byte("data:")); isData {
			m.readEvent(data)
		}
		m.buffer = m.buffer[:0]
	}
	return len(p), nil
}

func (m *meter) appendToBuffer(p []byte) {
	if len(m.buffer) < maxEventSize {
		m.buffer = append(m.buffer, p...)
	}
}

func (m *meter) readEvent(data []byte) {
	var e event
	_ = json.Unmarshal(data, &e) // Usage that cannot be parsed is estimated by finish.
	if e.Type == "message_start" && e.Message != nil {
		e.Model = e.Message.Model
		e.Usage = e.Message.Usage
	}
	m.usage.addEvent(e)
	if e.Usage != nil {
		m.updateBill()
	}
}

// finish charges an estimate for the usage that a truncated response did not report.
func (m *meter) finish() {
	usage := &m.usage
	if !m.streamed {
		usage.unreportedBytes = len(m.buffer)
		m.readEvent(m.buffer)
	}
	if usage.state == reportedAll || usage.isRefusal() {
		return
	}
	if usage.state == reportedNothing {
		usage.answer.tokens.Input = estimateTokens(m.requestSize)
	}
	seconds := int64(time.Since(m.startedAt) / time.Second)
	usage.answer.tokens.Output += max(estimateTokens(usage.unreportedBytes), tokensPerSecond*seconds)
	m.updateBill()
}

func (m *meter) updateBill() { m.bill.Set(m.pricer.total(m.usage.answer, m.usage.others)) }

func estimateTokens(size int) int64 { return int64(size+bytesPerToken-1) / bytesPerToken }

// responseUsage accumulates the usage of one response from its events.
type responseUsage struct {
	requestedFast bool
	// answer is the work of the model that answers. others is the work of the response's other iterations.
	answer modelUsage
	others []modelUsage
	state  reportState
	// unreportedBytes counts the output since the last usage report.
	unreportedBytes int
	sawError        bool
}

func (u *responseUsage) addEvent(e event) {
	if e.Block.Type == "fallback" {
		u.addFallback(e.Block)
	}
	u.unreportedBytes += len(e.Delta.Text) + len(e.Delta.Thinking) + len(e.Delta.JSON)
	if e.Type == "error" {
		u.sawError = true
	}
	if e.Usage == nil {
		return
	}
	u.answer.model = cmp.Or(truncateName(e.Model), u.answer.model)
	u.answer = u.answer.updated(*e.Usage)
	if len(e.Usage.Iterations) > 0 {
		u.splitIterations(e.Usage.Iterations)
	}
	u.unreportedBytes = 0
	u.state = reportedAll
	if e.Type == "message_start" {
		u.state = reportedInput
	}
}

// addFallback records that one model declined and another took over. It assumes that both models read the
// same input. The assumption matters only if the stream breaks off before it reports its iterations.
func (u *responseUsage) addFallback(block contentBlock) {
	declined := u.answer
	declined.model = cmp.Or(truncateName(block.From.Model), u.answer.model)
	declined.tokens.Output += estimateTokens(u.unreportedBytes)
	u.others = append(u.others, declined)
	u.answer.model = cmp.Or(truncateName(block.To.Model), u.answer.model)
	u.answer.tokens.Output = 0
	u.unreportedBytes = 0
}

// isRefusal reports whether the response held an error and nothing else.
// Such a response costs nothing, like a response with an error status.
func (u *responseUsage) isRefusal() bool {
	return u.sawError && u.state == reportedNothing && u.unreportedBytes == 0
}
