package supply

import "fmt"

// HostnameFile is the file, in the scratch folder, that holds Spec.Hostname.
const HostnameFile = "hostname"

// LaterContent returns the file that holds Spec.Given[i].Then[j].
func LaterContent(scratch string, i, j int) string {
	return fmt.Sprintf("%s/then-%d-%d", scratch, i, j)
}

// FirstContent is the number by which LaterContent knows Given.First.
const FirstContent = -1
