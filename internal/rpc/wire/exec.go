package wire

// After the result of an exec call, frames go both ways. The client begins with
// [Input], empty if need be, and sends each further one only after [Taken], so
// that unread input never holds up a signal. The owner ends with a result or an
// error. If the connection closes first, the command's processes are ended.
const (
	Input    Kind = 'i' // from the client: standard input
	InputEnd Kind = 'd' // from the client
	Signal   Kind = 's' // from the client: a name, such as SIGINT
	Resize   Kind = 'z' // from the client: an api.TerminalSize in JSON

	Taken       Kind = 't' // from the owner
	ErrorOutput Kind = 'x' // from the owner: standard error, beside Output
)
