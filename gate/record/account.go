package record

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file chooses the account of a recording, and notices a run that lacked the rights which it would have had by hand.

func (r *recorder) findAccount() (err error) {
	switch {
	case r.User == "":
		return nil
	case os.Geteuid() != 0:
		return errors.New("--user needs root; run the same command with sudo")
	case !slices.Contains([]spec.Level{"", spec.Auto, spec.Full}, r.Isolation):
		return errors.New("--user needs the isolation level full; leave out --isolation")
	}
	if r.account, err = user.Lookup(r.User); err != nil {
		r.account, err = user.LookupId(r.User)
	}
	if err != nil {
		return fmt.Errorf("--user: there is no account %s in /etc/passwd; check its name", quote.Text(r.User))
	}
	return nil
}

// requireRights fails if a program went wrong without its setuid rights. The script may have hidden that, so its output
// cannot be taken for the truth.
func (r *recorder) requireRights(result *spec.Result) error {
	for _, obstacle := range result.Effects.Obstacles {
		if obstacle.Kind != spec.ObstacleSetuid {
			continue
		}
		words := []string{"sudo", "gate", "record", r.Subject, "--user", files.Operator().Username}
		flags := [][2]string{{"--plan", r.Plan}, {"--leg", r.Leg}}
		if r.job != nil { // Its script alone would lack its account, its variables and its command.
			words, flags = []string{"sudo", "gate", "record", "--job", r.job.Name}, flags[:1]
		}
		for _, flag := range flags {
			if flag[1] != "" {
				words = append(words, flag[:]...)
			}
		}
		shown := verdict.Leg{Args: slices.Clone(r.Args)}
		redact.New(subject.Default(), "", redact.Inputs{Args: [][]string{r.Args}}.Seen(false)).Leg(&shown)
		return fmt.Errorf("%s needs rights that it cannot gain in this sandbox, so only root can record the script\n%s",
			quote.Clip(obstacle.Path), redact.Command(words, r.Args, shown.Args))
	}
	return nil
}
