# shellcheck shell=bash

_throng() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command="" position=1 verbs options choices
    # Bash splits --name=value into three words.
    [[ $current == = ]] && current=""
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    _throng_describe "$command" "$previous"
    while [[ $verbs && $position -lt $COMP_CWORD ]]; do
        command+="${command:+ }${COMP_WORDS[position++]}"
        _throng_describe "$command" "$previous"
    done

    if [[ $choices == :none ]]; then
        compopt +o default 2>/dev/null
        choices=""
    elif [[ $choices == :file ]]; then
        choices=""
    elif [[ ! $choices && $current == -* ]]; then
        choices="$options --help"
    elif [[ ! $choices ]]; then
        choices=$verbs
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _throng throng
