package api

// CallStrategies lists the strategies.
const CallStrategies Call[Caller, []Strategy] = "strategies"

// Strategy describes one way to isolate a resource.
type Strategy struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	// Problem says what the machine lacks, if it is not available.
	Problem     string `json:"problem,omitempty"`
	Description string `json:"description"`
	BuiltIn     bool   `json:"built_in"`
	// Commands lists those that work under it and not under every strategy.
	Commands []string `json:"commands"`
}
