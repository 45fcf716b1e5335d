package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/provider"
)

// maxPartialLine bounds how much is kept of a line of build output whose end has not arrived.
const maxPartialLine = 2048

// progressMessage is one item in the response to a pull, a push or a build.
type progressMessage struct {
	ID, Status, Stream, Error string
	ProgressDetail            layerProgress
	ErrorDetail               struct{ Message string }
}

// layerProgress counts the downloaded and the total bytes of a layer.
type layerProgress struct{ Current, Total int64 }

// followProgress shows the progress of a pull, a push or a build, and passes each line that a build prints to onLine.
// It reads the response to its end, because the engine reports a failure there, after it has sent the status 200.
func followProgress(ctx context.Context, body io.Reader, log provider.Log, onLine func(string)) error {
	defer log.Status("")
	lines := lineSplitter{onLine: onLine}
	status := transferStatus{log: log, layers: map[string]layerProgress{}}
	decoder := json.NewDecoder(body)
	for {
		var message progressMessage
		err := decoder.Decode(&message)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("the container engine's response ended early: %w", err))
		}
		if failure := cmp.Or(message.ErrorDetail.Message, message.Error); failure != "" {
			return errors.New(strings.TrimSpace(failure))
		}
		lines.add(message.Stream)
		status.update(message)
	}
}

// lineSplitter turns pieces of text, which may end in the middle of a line, into whole lines.
type lineSplitter struct {
	onLine  func(string)
	partial string
}

func (s *lineSplitter) add(text string) {
	lines := strings.Split(s.partial+text, "\n")
	for _, line := range lines[:len(lines)-1] {
		s.onLine(line)
	}
	partial := lines[len(lines)-1]
	s.partial = partial[max(0, len(partial)-maxPartialLine):]
}

// transferStatus shows the progress of all of an image's layers on one status line.
type transferStatus struct {
	log    provider.Log
	layers map[string]layerProgress
}

func (s transferStatus) update(message progressMessage) {
	switch message.Status {
	case "":
	case "Downloading":
		s.layers[message.ID] = message.ProgressDetail
		s.log.Status(s.summary())
	case "Download complete":
		total := s.layers[message.ID].Total
		s.layers[message.ID] = layerProgress{Current: total, Total: total}
	default:
		s.log.Status(message.ID + " " + message.Status)
	}
}

func (s transferStatus) summary() string {
	var current, total float64
	for _, layer := range s.layers {
		current += float64(layer.Current)
		total += float64(layer.Total)
	}
	return fmt.Sprintf("downloading: %s of %s", units.HumanSize(current), units.HumanSize(total))
}
