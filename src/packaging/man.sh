#!/bin/bash
# usage: man.sh PROGRAM <TEMPLATE >PAGE
# Fills in a man page from the program's own help, so that the two cannot differ.
set -euo pipefail

program=$1

# Help entries are a usage, then a text from column 31 that may go on below.
entries_to_roff() {
    sed -e 's/\\/\\e/g' | awk '
        function plain(text) { gsub(/-/, "\\-", text); return "\\&" text }
        /^[A-Z][a-z]+:$/ { print ".SS " substr($0, 1, length($0) - 1) }
        /^  [^ ]/ {
            whole = substr($0, 29, 2) != "  "
            usage = whole ? substr($0, 3) : substr($0, 3, 26)
            sub(/ +$/, "", usage)
            print ".TP\n\\fB" plain(usage) "\\fR"
            if (!whole) print plain(substr($0, 31))
        }
        /^   +[^ ]/ { print plain(substr($0, 31)) }'
}

# usage: describe_commands <LIST    Each entry of the list, with the command's options under it.
describe_commands() {
    local list name flags
    list=$(cat)
    while read -r name; do
        awk -v name="$name" '/^  [^ ]/ { wanted = $1 == name } wanted && /^  /' <<<"$list" |
            entries_to_roff
        flags=$("$program" help "$name" </dev/null | sed '1,/^$/d' | entries_to_roff)
        [[ -z $flags ]] || printf '.RS\n%s\n.RE\n' "$flags"
    done < <(awk '/^  [^ ]/ { print $1 }' <<<"$list")
}

help=$("$program" --help)
version=$("$program" --version)
while IFS= read -r line; do
    case $line in
    @COMMANDS@) sed -n '/^Commands:/,/^$/p' <<<"$help" | describe_commands ;;
    @OPTIONS@) sed -n '/^Fabric:/,/^Demos:/p' <<<"$help" | sed '$d' | entries_to_roff ;;
    @DEMOS@) sed -n '/^Demos:/,/^$/p' <<<"$help" | sed 1d | entries_to_roff ;;
    @PROMPT_COMMANDS@) "$program" help </dev/null | describe_commands ;;
    *) printf '%s\n' "${line//@VERSION@/$version}" ;;
    esac
done
