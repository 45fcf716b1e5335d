package broker

// event is one event of a streamed response, or the whole of a response that is not streamed.
type event struct {
	Type    string       `json:"type"`
	Model   string       `json:"model"`
	Usage   *usageReport `json:"usage"`
	Message *event       `json:"message"`
	Block   contentBlock `json:"content_block"`
	Delta   struct {
		Text     string `json:"text"`
		Thinking string `json:"thinking"`
		JSON     string `json:"partial_json"`
	} `json:"delta"`
}

// contentBlock is the start of a block in a stream.
// A block of type "fallback" says that another model takes over, and only that type has From and To.
type contentBlock struct {
	Type string `json:"type"`
	From struct {
		Model string `json:"model"`
	} `json:"from"`
	To struct {
		Model string `json:"model"`
	} `json:"to"`
}

// usageReport is the API's "usage" object. In a stream, each count is the total so far.
type usageReport struct {
	Input     int64 `json:"input_tokens"`
	Output    int64 `json:"output_tokens"`
	CacheRead int64 `json:"cache_read_input_tokens"`
	// CacheWrite includes CacheWriteByTTL.OneHour.
	CacheWrite      int64 `json:"cache_creation_input_tokens"`
	CacheWriteByTTL struct {
		OneHour int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	ServerTools struct {
		WebSearches int64 `json:"web_search_requests"`
	} `json:"server_tool_use"`
	Speed  string `json:"speed"`
	Region string `json:"inference_geo"`

	Iterations []usageReport `json:"iterations"`
	// Type and Model are set only in an element of Iterations.
	Type  string `json:"type"`
	Model string `json:"model"`
}

// updated returns the usage with each count raised to the count in a report. No count is ever lowered,
// because a report may leave out the counts that it does not change.
func (u modelUsage) updated(report usageReport) modelUsage {
	tokens := &u.tokens
	allCacheWrites := max(tokens.CacheWrite+tokens.CacheWrite1h, report.CacheWrite)
	tokens.Input = max(tokens.Input, report.Input)
	tokens.Output = max(tokens.Output, report.Output)
	tokens.CacheRead = max(tokens.CacheRead, report.CacheRead)
	tokens.CacheWrite1h = max(tokens.CacheWrite1h, report.CacheWriteByTTL.OneHour)
	tokens.CacheWrite = max(0, allCacheWrites-tokens.CacheWrite1h)
	u.webSearches = max(u.webSearches, report.ServerTools.WebSearches)
	if report.Region == "us" {
		u.usOnly = true
	}
	if report.Speed != "" {
		u.fast = report.Speed == "fast"
	}
	return u
}
