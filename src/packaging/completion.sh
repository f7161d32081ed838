# shellcheck shell=bash
# Bash completion for ibqos. The words come from the program's own help; no fabric is touched.

# usage: _ibqos_section PROGRAM HEADING
_ibqos_section() {
    "$1" --help 2>/dev/null | sed -n "/^$2:/,/^\$/s/^  \([a-z][^ ]*\).*/\1/p"
}

# usage: _ibqos_options PROGRAM [COMMAND]    Lines such as "-F, --config FILE".
_ibqos_options() {
    { "$1" --help && { [[ -z $2 ]] || "$1" help "$2"; }; } 2>/dev/null |
        sed -n '/^  -/{s/^  //;s/  .*//;p}'
}

# usage: _ibqos_value_of OPTIONS WORD    What the option takes, such as FILE; empty for a switch.
_ibqos_value_of() {
    awk -v word="$2" '$1 == word "," { print $3; exit } $1 == word { print $2; exit }
        $1 ~ /,$/ && $2 == word { print $3; exit }' <<<"$1"
}

_ibqos_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_ibqos_offer_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

_ibqos() {
    local program=$1 word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    local commands command='' each options value joined=''
    COMPREPLY=()
    # Bash splits --demo=NAME at the equals sign.
    if [[ $word == = ]]; then
        word='' joined=1
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]} joined=1
    fi
    commands=$(_ibqos_section "$program" Commands)
    for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -n $command || $'\n'$commands$'\n' != *$'\n'"$each"$'\n'* ]] || command=$each
    done
    options=$(_ibqos_options "$program" "$command")
    value=$(_ibqos_value_of "$options" "$before")

    if [[ $before == --demo && -n $joined ]]; then
        _ibqos_offer "$(_ibqos_section "$program" Demos)" "$word"
    elif [[ $before == --theme && $word != */* ]]; then
        _ibqos_offer 'dark light high-contrast colour-blind mono' "$word"
    elif [[ $value == CA ]]; then
        _ibqos_offer "$(ls /sys/class/infiniband 2>/dev/null)" "$word"
    elif [[ $value == *'|'* ]]; then
        _ibqos_offer "${value//|/ }" "$word"
    elif [[ $value == FILE || $value == DIR || $before == --theme ]]; then
        _ibqos_offer_files "$word"
    elif [[ -n $value ]]; then
        return
    elif [[ $word == -* ]]; then
        _ibqos_offer "$(grep -oE -- '--[a-z0-9-]+' <<<"$options" | sort -u)" "$word"
    else
        case $command in
        '' | help) _ibqos_offer "$commands" "$word" ;;
        learn) _ibqos_offer "$("$program" learn --list 2>/dev/null | awk '{ print $1, $2 }')" "$word" ;;
        batch) _ibqos_offer_files "$word" ;;
        show | counters | predict) _ibqos_offer 'all ca swe sw0 rtr' "$word" ;;
        esac
    fi
}

complete -F _ibqos ibqos
