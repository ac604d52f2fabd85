package content

import (
	"strconv"
	"strings"

	"github.com/gate/gate/subject/lang"
)

// MarkerRefusal is nil if text has every marker, whatever its line endings.
func MarkerRefusal(text string, markers []string) *lang.Refusal {
	newlines := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	text = newlines.Replace(text)
	var missing []string
	for _, marker := range markers {
		if !strings.Contains(text, newlines.Replace(marker)) {
			missing = append(missing, strconv.Quote(marker))
		}
	}
	if missing == nil {
		return nil
	}
	return lang.Refuse("marker", "its source does not contain "+strings.Join(missing, " or "),
		"check that this is the right script, or change the plan's `markers`")
}
