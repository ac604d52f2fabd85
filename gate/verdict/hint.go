package verdict

import "strings"

// PasteMark starts each line of a hint that is text to paste into a plan, as it starts a line of code in Markdown.
const PasteMark = "\t"

// ToPaste marks some lines of a hint as text to paste.
func ToPaste(text string) string { return PasteMark + strings.ReplaceAll(text, "\n", "\n"+PasteMark) }
