package report

import (
	"fmt"
	"time"
)

// progressLine is the one line that shows how far some work has got.
type progressLine struct {
	drawnAt time.Time // or when the console was made
	drawn   bool
	// The pace is that of the present work, since its first report.
	work      string
	began     time.Time
	doneFirst int
}

// text returns "" while it is too soon to draw the line again.
func (p *progressLine) text(now time.Time, work string, done, total int) string {
	const period, enoughToJudge = 200 * time.Millisecond, time.Second
	if work != p.work || done < p.doneFirst {
		p.work, p.began, p.doneFirst = work, now, done
	}
	if now.Sub(p.drawnAt) < period {
		return ""
	}
	p.drawnAt = now
	if total <= 0 {
		return fmt.Sprint(done, " ", work)
	}
	text := fmt.Sprintf("%d of %d %s", done, total, work)
	if spent := now.Sub(p.began); spent >= enoughToJudge && p.doneFirst < done && done < total {
		text += ", about " + roughly(spent/time.Duration(done-p.doneFirst)*time.Duration(total-done)) + " left"
	}
	return text
}

func roughly(d time.Duration) string {
	if d < 100*time.Second {
		return fmt.Sprintf("%.0f s", max(d.Seconds(), 1))
	}
	return fmt.Sprintf("%.0f min", d.Minutes())
}

// Progress keeps one line up to date on a terminal, once the work has taken a
// while. On a pipe it prints nothing. A total of zero is not known.
func (c *Console) Progress(work string, done, total int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.Err.terminal {
		return
	}
	if text := c.progress.text(time.Now(), work, done, total); text != "" {
		c.Err.writer.WriteString("\r\x1b[K" + text)
		c.Err.writer.Flush()
		c.progress.drawn = true
	}
}

func (c *Console) eraseProgress() {
	if c.progress.drawn {
		c.Err.writer.WriteString("\r\x1b[K")
		c.Err.writer.Flush()
		c.progress.drawn = false
	}
}
