package mcp

import "time"

// ExtensionTasks names, in the capabilities of both sides, the extension by
// which a call is answered with a [Task] to poll. It belongs to the stateless era.
const ExtensionTasks = "io.modelcontextprotocol/tasks"

// ResultTask is the "resultType" of a [Task] that stands in for a tool's result.
const ResultTask = "task"

// The methods of the tasks extension. Each takes a "taskId"; an update also
// takes "inputResponses".
const (
	MethodGetTask    = "tasks/get"
	MethodUpdateTask = "tasks/update"
	MethodCancelTask = "tasks/cancel"
)

// ConcernsTask reports whether method is one of those three.
func ConcernsTask(method string) bool {
	return method == MethodGetTask || method == MethodUpdateTask || method == MethodCancelTask
}

// TaskSupport says whether calls of a tool become tasks. The zero value means never.
type TaskSupport string

const (
	// TaskOptional makes a task for a client that supports them, and an
	// ordinary call for any other.
	TaskOptional TaskSupport = "optional"
	// TaskRequired refuses a client that does not support tasks.
	TaskRequired TaskSupport = "required"
)

// A TaskStatus is a stage in the life of a [Task].
type TaskStatus string

// The stages. The last three are final. A tool that ran and reported an error
// has completed.
const (
	TaskWorking       TaskStatus = "working"
	TaskInputRequired TaskStatus = "input_required"
	TaskCompleted     TaskStatus = "completed"
	TaskFailed        TaskStatus = "failed"
	TaskCancelled     TaskStatus = "cancelled"
)

// A Task is a call that goes on in the background.
type Task struct {
	ID      string     `json:"taskId"`
	Status  TaskStatus `json:"status"`
	Message string     `json:"statusMessage,omitempty"`
	Created time.Time  `json:"createdAt"`
	Updated time.Time  `json:"lastUpdatedAt"`
	// TTLMs is how many milliseconds after Created the task may be forgotten;
	// nil for never.
	TTLMs          *int64 `json:"ttlMs"`
	PollIntervalMs int64  `json:"pollIntervalMs,omitempty"`

	// Status says which of these is set.
	Requests map[string]InputRequest `json:"inputRequests,omitempty"`
	Result   Object                  `json:"result,omitzero"`
	Error    *Error                  `json:"error,omitempty"`
}
