package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/cmd/crocoedge/internal/shell"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

const shellHelp = `End a statement with ; and Enter. Tab completes, Up recalls, Ctrl-C cancels, Ctrl-D leaves.
.tables           list streams, tables and views, as SHOW TABLES; does
.columns [NAME]   list columns, as DESCRIBE NAME; does
.schema NAME      print a definition
.format FORMAT    print results as table, json or csv
.fresh            refresh views first: exact answers
.stale            refresh nothing: stored answers, with bounds
.auto             be fresh unless the power tier is low or critical
.export FILE      write the last result to a .csv, .parquet or .json file
.help             print this
.quit             leave
`

// completionPatience is how long Tab waits for the schema.
const completionPatience = 2 * time.Second

var errQuit = errors.New("quit")

func shellCommands() (names []string) {
	for line := range strings.Lines(shellHelp) {
		if strings.HasPrefix(line, ".") {
			names = append(names, strings.Fields(line)[0])
		}
	}
	return names
}

// runShell has the store only while a statement runs, so that an agent can start at any time.
func (q *querier) runShell(tty *os.File) error {
	if err := q.withClient(q.cmd.Context(), func(*agent.Client) error { return nil }); err != nil {
		return err
	}
	// The first Ctrl-C ends the command's context, and must not end the shell.
	base := context.WithoutCancel(q.cmd.Context())
	var words *shell.Words
	editor := shell.Open(tty, shell.HistoryFile(), func() shell.Words {
		if words == nil {
			words = q.schemaWords(base)
		}
		return *words
	})
	defer editor.Close()
	fmt.Fprintln(q.cmd.ErrOrStderr(), "End a statement with ; and Enter. Type .help for help, and Ctrl-D to leave.")
	for {
		entries, err := editor.Read()
		if words = nil; err == nil {
			ctx, cancel := context.WithCancel(base)
			var stop error
			err = errors.Join(editor.During(cancel, func() { stop = q.runEntries(ctx, entries) }), stop)
			cancel()
		}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, errQuit), errors.Is(err, shell.ErrEnded):
			return nil
		case err != nil:
			return err
		}
	}
}

// runEntries stops at the first that fails, and returns an error only if the shell should end.
func (q *querier) runEntries(ctx context.Context, entries []string) error {
	for _, entry := range entries {
		var err error
		if shell.IsCommand(entry) {
			err = q.runCommand(ctx, entry)
		} else {
			err = q.print(ctx, "query", entry)
		}
		exit, printed := errors.AsType[*exitError](err)
		switch {
		case errors.Is(err, errQuit), printed && exit.status == exitClosedPipe:
			return err
		case ctx.Err() != nil:
			fmt.Fprintln(q.cmd.ErrOrStderr(), "\ncancelled")
			return nil
		case err != nil && !printed:
			complain(q.cmd, err)
		}
		if err != nil && !q.keepGoing {
			break
		}
	}
	return nil
}

func (q *querier) runCommand(ctx context.Context, line string) error {
	name, rest, _ := strings.Cut(strings.TrimRight(line, "; "), " ")
	name, rest = strings.ToLower(strings.TrimLeft(name, `.\`)), strings.TrimSpace(rest)
	switch name {
	case "quit", "exit", "q":
		return errQuit
	case "help", "?":
		fmt.Fprint(q.cmd.OutOrStdout(), shellHelp)
	case "tables":
		return q.print(ctx, "query", "SHOW TABLES")
	case "columns":
		if rest != "" {
			rest = "FROM " + rest
		}
		return q.print(ctx, "query", "SHOW COLUMNS "+rest)
	case "schema":
		if rest == "" {
			return errors.New(".schema needs a name; .tables lists them")
		}
		return q.eachRow(ctx, "SHOW CREATE "+rest, func(values []any) { fmt.Fprintf(q.cmd.OutOrStdout(), "%s;\n", values[0]) })
	case "format":
		next := *q.format
		if err := next.Set(rest); err != nil {
			return err
		}
		*q.format = next
	case "fresh":
		q.freshness = agent.Fresh
	case "stale":
		q.freshness = agent.Stale
	case "auto":
		q.freshness = agent.ByTier
	case "export":
		if q.last == nil {
			return errors.New("there is no result yet: run a SELECT first")
		}
		return q.export(ctx, q.last, strings.Trim(rest, `'"`))
	default:
		return fmt.Errorf("unknown command %q; %s", "."+name, cmp.Or(suggest.Hint("."+name, shellCommands()), ".help lists them"))
	}
	return nil
}

func (q *querier) eachRow(ctx context.Context, statement string, take func([]any)) error {
	return q.withClient(ctx, func(client *agent.Client) error {
		for result, err := range client.Query(ctx, "query", statement, agent.Stale) {
			if err != nil || result == nil {
				return err
			}
			for values := range result.Rows() {
				take(values)
			}
		}
		return nil
	})
}

func (q *querier) schemaWords(ctx context.Context) *shell.Words {
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	words, quiet := &shell.Words{Commands: shellCommands(), Columns: map[string][]string{}}, *q
	quiet.options.Log = nil
	// Without the schema there are still keywords.
	_ = quiet.eachRow(ctx, "SHOW COLUMNS", func(values []any) {
		relation := fmt.Sprint(values[0])
		words.Columns[relation] = append(words.Columns[relation], fmt.Sprint(values[1]))
	})
	return words
}
