// Package remote holds the code that is common to providers whose sandboxes are reached over a network:
// retrying requests, renewing a lease, and installing and running the guest.
package remote

import (
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// DefaultSilence is the usual value of provider.Leased.Silence.
const DefaultSilence = 45 * time.Second

// MountHint is the hint for a user who asks to mount the host's files in a remote sandbox.
const MountHint = "remove the mount; to copy files into a kept sandbox, " +
	"use `parallel-cc sandbox cp FILE SANDBOX:PATH`"

// RefuseSetting returns the error for a setting, named by its flag, that the provider cannot honour.
func RefuseSetting(setting, message, remedy string) error {
	return &provider.SettingError{Setting: setting, Err: hint.New(message, remedy)}
}

// ValidateLabels refuses a label of the user's whose key has the prefix that the provider reserves for itself.
func ValidateLabels(labels []provider.Label, reservedPrefix string) error {
	for _, label := range labels {
		if strings.HasPrefix(label.Key, reservedPrefix) {
			message := "label keys that start with " + reservedPrefix + " are reserved for parallel-cc"
			return RefuseSetting("label", message, "choose another key")
		}
	}
	return nil
}

// IsKnownNetwork reports whether a Spec.Network is one that a remote sandbox can have: none, or the provider's own.
func IsKnownNetwork(network string) bool {
	return network == "" || network == provider.NetworkNone || network == provider.NetworkBridge
}
