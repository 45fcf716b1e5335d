//go:build linux

package main

import (
	"context"
	"sync"
	"time"
)

// eventually polls condition until it is true, and reports whether that happened before the timeout and before ctx
// ended. It calls condition at least once.
func eventually(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(timeout)
	for !condition() {
		if time.Now().After(deadline) || ctx.Err() != nil {
			return false
		}
		time.Sleep(100 * time.Millisecond)
	}
	return true
}

// forEachParallel calls work for each item, with at most limit calls at a time, and waits for them. The calls start in
// the order of the items, and none starts after ctx has ended.
func forEachParallel[T any](ctx context.Context, limit int, items []T, work func(T)) error {
	slots := make(chan struct{}, limit)
	var workers sync.WaitGroup
	for _, item := range items {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() {
			defer func() { <-slots }()
			work(item)
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
