package run

import (
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/terminal"
)

// holdMessagesInFullScreen keeps parallel-cc's messages off the terminal while the command draws on it. The caller
// must call release when the command has ended.
func (e *execution) holdMessagesInFullScreen(command *client.Command) (release func()) {
	holder, canHold := e.log.(terminal.Holder) // The log of a batch's task cannot, and such a task has no terminal.
	if !canHold || !e.command.TTY {
		return func() {}
	}
	watcher := terminal.NewScreenWatcher(command.Stdout, holder)
	command.Stdout = watcher
	return watcher.Close
}
