#!/bin/sh
# usage: commands.sh PROGRAM    Prints docs/commands.md from the program's own help.
set -eu

fenced() {
    printf '%s\n' '```' "$1" '```'
}

cat <<'END'
# Commands

This page is the program's own help. The keys are in [console.md](console.md).

Commands, options, JSON fields, metric names and exit statuses are kept from release to release.
New ones may be added, so read JSON by name.

## From the shell

END
fenced "$("$1" --help)"
cat <<'END'

An adapter described as `gpu01 mlx5_0` also answers to `gpu01`. A name that several nodes share is
an error that lists their GUIDs. Only `NAME/P3` names a port whose link is down.

## At the prompt and in scripts

`ibqos batch` reads the commands of the console's `:` prompt, one a line. Words are quoted as in a
shell, and `#` starts a comment. Each answer ends in one flushed line that starts with `ok` or
`error`, and no other line does, so another program can drive it through two pipes. It goes on
after an error unless `--stop-on-error` is given, and ends with the worst status of any command.
With `--json`, a command's JSON is one line.

```sh
printf '%s\n' 'set leaf1/P9 low 0:64,1:128,2:64' push 'show leaf1/P9' | ibqos --demo batch
```

## Every command

Those that start with `:` work only at the prompt and in `batch`.
END
names=$({ "$1" --help | sed -n '/^Commands:/,/^$/p' && "$1" help; } |
    sed -n 's/^  \([a-z][a-z-]*\).*/\1/p' | LC_ALL=C sort -u)
for name in $names; do
    echo
    fenced "$("$1" help "$name")"
done
