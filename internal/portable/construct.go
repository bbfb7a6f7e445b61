// Package portable rewrites tools into forms that every known host accepts, and
// says what it found on the way.
//
// A repair only ever loosens a schema, so the real one must still be enforced
// further in.
package portable

// A Problem is one use of a construct that hosts break on.
type Problem struct {
	Construct *Construct
	// Path is a JSON Pointer into what was given to be repaired.
	Path string
}

// A Construct is something that the protocol allows, or that servers send, but
// that some hosts cannot take.
type Construct struct {
	// ID is stable, and fit for a command line.
	ID    string
	Hosts []Host
	// Fatal says that a tool, or part of one, is lost, and not only a hint.
	Fatal bool
	// Symptom is what users see, and Cure what to write instead.
	Symptom, Cure string
}

// A Host is a program that offers tools to a model, or the API behind it.
type Host string

// The hosts with known faults.
const (
	CopilotStudio Host = "copilot-studio"
	Claude        Host = "claude"
	Cursor        Host = "cursor"
	Gemini        Host = "gemini"
	OpenAI        Host = "openai"
	VSCode        Host = "vscode"
)

// The constructs.
var (
	ExclusiveBound = &Construct{
		"exclusive-bound", []Host{CopilotStudio}, true,
		"Copilot Studio fails on exclusiveMinimum and exclusiveMaximum, and shows none of the server's tools.",
		"Publish minimum or maximum, and enforce the real bound on the server.",
	}
	BooleanBound = &Construct{
		"boolean-bound", []Host{CopilotStudio, Claude}, true,
		"Claude refuses a boolean exclusiveMinimum or exclusiveMaximum, and Copilot Studio fails on either keyword.",
		ExclusiveBound.Cure,
	}
	TypeArray = &Construct{
		"type-array", []Host{CopilotStudio, Gemini}, true,
		"Copilot Studio truncates a schema whose type is an array, and Gemini refuses it.",
		"Give one type, and leave an optional parameter out of required.",
	}
	Reference = &Construct{
		"ref", []Host{CopilotStudio}, true,
		"Copilot Studio silently drops a tool that has a $ref.",
		"Write the schema out in place, and cut recursion at some depth.",
	}
	UnnamedEnum = &Construct{
		"unnamed-enum", []Host{CopilotStudio}, false,
		"Copilot Studio reads an enum as a plain string, so its model never sees the values.",
		"Keep the enum, and name its values in the description.",
	}
	TopLevelUnion = &Construct{
		"top-level-union", []Host{Claude}, true,
		"Claude refuses the whole request if an input schema has anyOf, oneOf or allOf at its top.",
		"Write one object with every parameter.",
	}
	NoItems = &Construct{
		"no-items", []Host{VSCode, OpenAI}, true,
		"VS Code and OpenAI refuse an array without items.",
		`Write items, as {} if they can be anything.`,
	}
	NoProperties = &Construct{
		"no-properties", []Host{VSCode, OpenAI}, true,
		"VS Code and OpenAI refuse an object without properties.",
		`Write properties, as {} if there are none.`,
	}
	TrueSchema = &Construct{
		"true-schema", []Host{VSCode, OpenAI}, true,
		"VS Code and OpenAI refuse true as a schema.",
		"Write {} for anything.",
	}
	OddName = &Construct{
		"odd-name", []Host{Cursor, OpenAI, Gemini}, true,
		"Hosts hide or refuse a tool whose name is long or has unusual characters.",
		"Use at most 48 letters, digits, dashes and underscores, starting with a letter.",
	}
	Malformed = &Construct{
		"malformed-schema", []Host{CopilotStudio, Claude, Cursor, Gemini, OpenAI, VSCode}, true,
		"The schema is missing, is not one that the protocol allows, or is too large or deep to check.",
		`Write a JSON object of up to 1 MiB and 32 levels, with "type":"object" at the top of an input schema.`,
	}
)
