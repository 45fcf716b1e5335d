package broker

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"

	"parallel-cc/internal/hint"
)

// rejection is an error response that comes from the model broker, and not from the API.
type rejection struct {
	status int
	err    error
}

func reject(status int, err error) *rejection { return &rejection{status: status, err: err} }

// rejectCredential is the response for a credential that could not be read.
// A damaged login gets a status that the client retries, because the damage may be temporary.
func rejectCredential(err error) *rejection {
	if errors.Is(err, errDamagedLogin) {
		return reject(http.StatusServiceUnavailable, err)
	}
	return reject(http.StatusUnauthorized, err)
}

// errorType returns the API's name for the kind of error.
func (r *rejection) errorType() string {
	switch r.status {
	case http.StatusBadRequest:
		return "invalid_request_error"
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusPaymentRequired:
		return "billing_error"
	case http.StatusForbidden:
		return "permission_error"
	case http.StatusRequestEntityTooLarge:
		return "request_too_large"
	}
	return "api_error"
}

// write sends the rejection in the API's error format.
func (r *rejection) write(w http.ResponseWriter) {
	type errorDetail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	type errorBody struct {
		Type  string      `json:"type"`
		Error errorDetail `json:"error"`
	}
	message := "parallel-cc: " + r.err.Error()
	if remedy := hint.Of(r.err); remedy != "" {
		message += "; " + remedy
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", strconv.FormatBool(r.status >= http.StatusInternalServerError))
	w.WriteHeader(r.status)
	// The write fails only if the client has disconnected.
	_ = json.NewEncoder(w).Encode(errorBody{Type: "error", Error: errorDetail{Type: r.errorType(), Message: message}})
}

// limitedLog limits the number of warnings that a sandbox can cause.
type limitedLog struct {
	Log
	warnings atomic.Int64
}

// warn shows an error and its remedy to the user, because an agent may not report a refusal.
func (l *limitedLog) warn(err error) {
	const maxWarnings = 20
	if l.warnings.Add(1) <= maxWarnings {
		l.Warnf("%v; %s", err, hint.Of(err))
	}
}
