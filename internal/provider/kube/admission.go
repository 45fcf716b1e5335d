package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider/remote"
)

// createObject creates an object in the collection at path, with the retries of retryRefusals.
func createObject[T any](ctx context.Context, cr *creator, path, name string, object T) (T, error) {
	return retryRefusals(ctx, cr, func() (T, error) {
		createCtx, cancel := remote.CreateContext(ctx)
		defer cancel()
		created, err := post(createCtx, cr.cluster, path, object)
		refused, ok := errors.AsType[*apiError](err)
		if ok && refused.Reason == "AlreadyExists" { // An earlier attempt succeeded, but its response was lost.
			return get[T](ctx, cr.cluster, path+"/"+name)
		}
		return created, cmp.Or(context.Cause(ctx), err)
	})
}

// retryRefusals repeats a request to create an object, while the cluster's refusal is one that will pass.
// With Spec.WaitForCapacity, it waits for as long as a quota is used up by others.
func retryRefusals[T any](ctx context.Context, cr *creator, request func() (T, error)) (T, error) {
	began := time.Now()
	return remote.Retry(ctx, remote.Around(time.Second), func(int) (T, error) {
		result, err := request()
		return result, cr.judgeRefusal(err, time.Since(began))
	})
}

// judgeRefusal returns remote.TryAgain if a refused create should be repeated, and otherwise the error to report.
func (cr *creator) judgeRefusal(err error, elapsed time.Duration) error {
	// quotaLag is how long a quota can take to notice that a pod has gone.
	const quotaLag = 3 * time.Second
	couldFit, quotaErr := cr.cluster.explainQuotaError(err)
	switch {
	case couldFit && cr.spec.WaitForCapacity:
		cr.options.Log.Warnf("the quota of namespace %s is used up, so tasks will wait for other pods to end",
			cr.cluster.namespace)
		return remote.TryAgain()
	case couldFit && elapsed < quotaLag:
		return remote.TryAgain()
	case quotaErr != nil:
		return quotaErr
	case (isTransientRefusal(err) || isTemporary(err)) && elapsed <= cr.options.StartTimeout:
		return remote.TryAgain()
	}
	return err
}

// isTransientRefusal recognises a quota that others are updating at the same moment,
// and a namespace so new that its quota or its service account is not ready.
func isTransientRefusal(err error) bool {
	refused, ok := errors.AsType[*apiError](err)
	if !ok {
		return false
	}
	return refused.Code == http.StatusConflict ||
		strings.Contains(refused.Message, "status unknown for quota") ||
		strings.Contains(refused.Message, "error looking up service account")
}

// createdNothing reports whether a create that failed with err certainly left nothing to remove.
func createdNothing(err error) bool {
	if refused, ok := errors.AsType[*apiError](err); ok {
		return refused.Code < http.StatusInternalServerError
	}
	return remote.IsDialError(err) || isCredentialError(err)
}

// explainQuotaError returns a nil error unless err is a quota's refusal.
// couldFit means that the object would fit once other pods have ended.
func (c *cluster) explainQuotaError(err error) (couldFit bool, explained error) {
	const marker = "exceeded quota: "
	refused, ok := errors.AsType[*apiError](err)
	if !ok || refused.Code != http.StatusForbidden || !strings.Contains(refused.Message, marker) {
		return false, nil
	}
	refused = refused.after(marker)
	if exceedsWholeQuota(refused.Message) {
		return false, hint.With(fmt.Errorf("one sandbox needs more than the namespace's whole quota: %w", refused),
			"lower --memory and --cpus, or ask the cluster's administrator to raise the quota")
	}
	return true, hint.With(fmt.Errorf("the namespace's quota is used up: %w", refused),
		"wait for other pods to end, or lower --memory and --cpus; "+
			c.ownCommand("sandbox prune")+" removes the pods of killed runs")
}

// exceedsWholeQuota reads a message that ends with "requested: LIST, used: LIST, limited: LIST".
func exceedsWholeQuota(message string) bool {
	_, rest, _ := strings.Cut(message, "requested: ")
	requested, rest, _ := strings.Cut(rest, ", used: ")
	_, limited, _ := strings.Cut(rest, ", limited: ")
	limits := parseQuantities(limited)
	for name, wanted := range parseQuantities(requested) {
		if limit, ok := limits[name]; ok && wanted.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

// parseQuantities reads a list such as "limits.cpu=2,limits.memory=4Gi", and skips the items that it cannot parse.
func parseQuantities(text string) map[string]resource.Quantity {
	quantities := map[string]resource.Quantity{}
	for item := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(item, "=")
		if quantity, err := resource.ParseQuantity(value); err == nil {
			quantities[name] = quantity
		}
	}
	return quantities
}

// explainCreateError adds a hint to the cluster's refusal of a pod, unless that already has one.
func (c *cluster) explainCreateError(err error) error {
	const changePodHint = "change the pod with --memory, --cpus, --user or --label, or with the settings cpuRequest, " +
		"memoryRequest and disk in providers.kubernetes; otherwise ask the cluster's administrator"
	refused, ok := errors.AsType[*apiError](err)
	switch {
	case !ok || hint.Of(err) != "":
		return err
	case strings.Contains(refused.Message, "RuntimeClass"):
		return hint.With(refused.after("pod rejected: "), "list the runtime classes with "+
			kubectlCommand(c.context, "get runtimeclasses")+", and choose one with --runtime-class")
	case isSecurityConstraintRefusal(err) && strings.Contains(refused.Message, "runAsUser"):
		return hint.With(fmt.Errorf("the cluster rejected the pod: %w", refused.after("is forbidden: ")),
			"run without --user, so that the pod gets a uid from the namespace's range")
	case refused.Code == http.StatusUnprocessableEntity:
		invalid := fmt.Errorf("the cluster rejected the pod as invalid: %w", refused.after("is invalid: "))
		if strings.Contains(refused.Message, "metadata.labels") {
			return hint.With(invalid, "change --label; a label's value can have up to 63 letters, digits and _.-")
		}
		return hint.With(invalid, changePodHint)
	}
	return hint.With(fmt.Errorf("the cluster rejected the pod: %w", refused.after("is forbidden: ")), changePodHint)
}
