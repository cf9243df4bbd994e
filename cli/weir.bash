# Completion for weir(1). Commands, options and block types come from the program itself.

# The first word of each indented line that the program prints.
_weir_list() {
    "$@" 2>/dev/null | awk '/^  [a-z-]/ { sub(/,$/, "", $1); print $1 }'
}

_weir() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} words
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        words=$(_weir_list "$program" --help)
    elif [[ $previous == --isa ]]; then
        words="baseline avx2 avx512"
    elif [[ $word == -* ]]; then
        words=$(_weir_list "$program" "$command" --help)
    elif [[ $command == blocks ]]; then
        words="stream $(_weir_list "$program" blocks)"
    elif [[ ($command == run || $command == check) && $previous != @(=|--report|--socket) ]]; then
        compopt -o filenames -o plusdirs 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -X '!*.lua' -- "$word")
        return
    else
        return 0
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _weir weir
