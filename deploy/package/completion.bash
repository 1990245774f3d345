# Completion for scull in bash. It reads commands and options from the help, so that it stays true.
# shellcheck shell=bash

_scull() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words
    local -a command=("${COMP_WORDS[1]}")
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ ${COMP_WORDS[*]} == *" --predict "* ]] && command+=(--predict)
    [[ ${COMP_WORDS[*]} == *" --tables-only "* ]] && command+=(--tables-only)
    if ((COMP_CWORD == 1)); then
        words="--help --version "
        words+=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ $current == -* ]]; then
        words=$("$1" "${command[@]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z0-9-]*\) .*/\1/p')
    else
        case ${command[0]}:$previous in
        *:--on) words="ssh slurm mpi k8s" ;;
        export:--format) words="safetensors onnx" ;;
        *:--device) words="cpu cuda" ;;
        *:--log-level) words="debug info warning error" ;;
        *:--log-format) words="text json" ;;
        status:* | logs:logs | logs:--follow | cancel:*)
            words=$(ls "${XDG_STATE_HOME:-$HOME/.local/state}/scull/jobs" 2>/dev/null)
            ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _scull scull
