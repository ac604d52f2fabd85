// Package tracetest lets a handler be tested with no sandbox and no tracer. The test's own process stands for the task,
// and its calls are only described, and never made.
package tracetest
