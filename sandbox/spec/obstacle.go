package spec

import "fmt"

// Obstacle is a way in which the sandbox treated a command differently from the host, other than a denied write
// or a blocked connection.
type Obstacle struct {
	Kind ObstacleKind `json:"kind"`
	Path string       `json:"path,omitempty"`
	PID  int          `json:"pid,omitempty"`
	Call string       `json:"call,omitempty"` // the name of a system call, or an address
	// Doubt is true if the difference seldom matters, so that it counts only if the command then fails.
	Doubt bool `json:"doubt,omitempty"`
}

// ObstacleKind says what the sandbox did. Its values are stored in kept evidence.
type ObstacleKind string

// The kinds of obstacle. Obstacle.String describes each.
const (
	ObstacleHiddenPath     ObstacleKind = "hidden-path"
	ObstacleBlockedSignal  ObstacleKind = "blocked-signal"
	ObstacleClosedFIFO     ObstacleKind = "closed-fifo"
	ObstacleAwaitedFIFO    ObstacleKind = "awaited-fifo"
	ObstacleClosedDevice   ObstacleKind = "closed-device"
	ObstacleSetuid         ObstacleKind = "setuid"
	ObstacleForeignProgram ObstacleKind = "foreign-program"
	ObstaclePrivateMemory  ObstacleKind = "private-memory"
	ObstacleClosedProcess  ObstacleKind = "closed-process"
	ObstacleBlockedCall    ObstacleKind = "blocked-call"
	ObstaclePrivilege      ObstacleKind = "privilege"
	ObstacleOtherAnswer    ObstacleKind = "other-answer"
	ObstacleSlowTracer     ObstacleKind = "slow-tracer"
	ObstacleDistrusted     ObstacleKind = "distrusted"
	ObstacleHandshake      ObstacleKind = "handshake"
)

// AwaitedFIFO starts the description of an ObstacleAwaitedFIFO. The path follows it.
const AwaitedFIFO = "it was killed as it waited for a writer, since the sandbox closed the FIFO "

// String describes the obstacle in a sentence.
func (o Obstacle) String() string {
	switch o.Kind {
	case ObstacleHiddenPath:
		return "the sandbox hid " + o.Path
	case ObstacleBlockedSignal:
		return fmt.Sprintf("the sandbox blocked a signal to process %d", o.PID)
	case ObstacleClosedFIFO:
		return "the sandbox closed the FIFO " + o.Path
	case ObstacleAwaitedFIFO:
		return AwaitedFIFO + o.Path
	case ObstacleClosedDevice:
		return "the sandbox closed the device " + o.Path
	case ObstacleSetuid:
		return fmt.Sprintf("the sandbox ran %s without its setuid rights", o.Path)
	case ObstacleForeignProgram:
		return "the sandbox killed a program for another architecture, which it cannot confine"
	case ObstaclePrivateMemory:
		return "the sandbox denied all changes to a process that kept its memory from the tracer"
	case ObstacleClosedProcess:
		return "the sandbox closed " + o.Path
	case ObstacleBlockedCall:
		return "the sandbox blocked " + o.callOnPath() + ", which could change the host"
	case ObstaclePrivilege:
		return "the sandbox withheld the privilege for " + o.callOnPath()
	case ObstacleOtherAnswer:
		return "the sandbox could not answer " + o.callOnPath() + " as the host would"
	case ObstacleDistrusted:
		if o.Doubt {
			return "a TLS connection to " + o.Call + ", which the sandbox intercepts, was given up"
		}
		return "a client hung up when it saw the sandbox's certificate for " + o.Call
	case ObstacleHandshake:
		return "the sandbox, which intercepts TLS, could not complete its own handshake with " + o.Call
	case ObstacleSlowTracer:
		return "the tracer slowed it so much that it was stopped before it had used its own time"
	}
	return "the sandbox differed from the host"
}

func (o Obstacle) callOnPath() string {
	if o.Path == "" {
		return o.Call
	}
	return o.Call + " on " + o.Path
}

// Endpoint is the address of a socket.
type Endpoint struct {
	Kind EndpointKind `json:"kind"`
	// Name is an IP address with its port, a path, or the name of an abstract socket.
	Name string `json:"name"`
}

// EndpointKind is a kind of address. Its values are stored in kept evidence.
type EndpointKind string

// The kinds of address. EndpointListener is an internet address that the command wanted to listen on, and
// EndpointName is a name that it looked up.
const (
	EndpointInternet EndpointKind = "internet"
	EndpointListener EndpointKind = "listener"
	EndpointUnix     EndpointKind = "unix"
	EndpointAbstract EndpointKind = "abstract"
	EndpointName     EndpointKind = "name"
)

// String gives the address as a verdict does, such as 127.0.0.1:5432 or unix:/run/db.sock.
func (e Endpoint) String() string {
	switch e.Kind {
	case EndpointListener:
		return "listen:" + e.Name
	case EndpointName:
		return "name:" + e.Name
	case EndpointUnix:
		return "unix:" + e.Name
	case EndpointAbstract:
		return "unix:@" + e.Name
	}
	return e.Name
}
