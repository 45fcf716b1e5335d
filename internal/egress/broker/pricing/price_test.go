package pricing

import "testing"

// The broker's tests cover lookup and overriding, through the cost that a request is charged.

func TestParseRejectsInvalidPrices(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"m", "m=", "=input:1,output:1", "m=input:1", "m=input:1,output:-1", "m=input:NaN,output:1",
		"m=input:Inf,output:1", "m=input:1,output:1,other:1", "m=1,2",
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is accepted as a price", text)
		}
	}
}
