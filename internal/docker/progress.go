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

// progressMessage is one item in the answer to a pull or a build.
type progressMessage struct {
	ID, Status, Stream, Error string
	ProgressDetail            layerProgress
	ErrorDetail               struct{ Message string }
}

type layerProgress struct{ Current, Total int64 }

// followProgress reads such an answer to its end, where a failure hides behind
// the status 200. Each line that a build prints goes to output.
func followProgress(ctx context.Context, body io.Reader, log provider.Log, output func(line string)) error {
	defer log.Status("")
	partial := "" // a message may end in the middle of a line
	layers := map[string]layerProgress{}
	for decoder := json.NewDecoder(body); ; {
		var message progressMessage
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return cmp.Or(context.Cause(ctx), fmt.Errorf("the engine's answer broke off: %w", err))
		}
		if failure := cmp.Or(message.ErrorDetail.Message, message.Error); failure != "" {
			return errors.New(strings.TrimSpace(failure))
		}
		lines := strings.Split(partial+message.Stream, "\n")
		for _, line := range lines[:len(lines)-1] {
			output(line)
		}
		partial = lines[len(lines)-1]
		partial = partial[max(0, len(partial)-maxComplaint):]
		switch message.Status {
		case "":
		case "Downloading":
			layers[message.ID] = message.ProgressDetail
			log.Status(downloaded(layers))
		case "Download complete":
			layers[message.ID] = layerProgress{layers[message.ID].Total, layers[message.ID].Total}
		default:
			log.Status(message.ID + " " + message.Status)
		}
	}
}

func downloaded(layers map[string]layerProgress) string {
	var sum layerProgress
	for _, layer := range layers {
		sum.Current += layer.Current
		sum.Total += layer.Total
	}
	return fmt.Sprintf("downloading: %s of %s", units.HumanSize(float64(sum.Current)), units.HumanSize(float64(sum.Total)))
}
