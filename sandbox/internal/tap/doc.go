// Package tap keeps a copy of what a real program reads and writes while a command is recorded.
//
// The program runs in the process that asked for it. Just before it starts, that process sends its descriptors to a
// [Mailbox], and puts pipes in their places. A [Run] in the helper then passes the data on, so no other process is needed.
package tap
