# shellcheck shell=bash
# Bash completion for gsyrk. It reads the program's own --help, so it knows every option.

_gsyrk() {
  local program=${1/#\~\//$HOME/} word=$2 option=$3 words help argument chosen=
  if ((COMP_CWORD == 1)); then
    words="$("$program" --help 2>/dev/null | sed -nE 's/^  gsyrk ([a-z]+) .*/\1/p') --help --version"
  else
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^  (-., )?--/--/p')
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    argument=$(awk -F '[ ]' -v option="$option" '$1 == option { print $2 }' <<<"$help")
    if [[ -n $argument ]]; then # capitals stand for a name or a number
      words=$(tr '|,' '\n' <<<"$argument" | sed 's/:[[:upper:]]$/:1/' | grep -v '[[:upper:]]')
      [[ $argument == *,* && $word == *,* ]] && chosen=${word%,*},
    elif [[ $word == -* ]]; then
      words=$(cut -d ' ' -f 1 <<<"$help")
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -P "$chosen" -W "${words-}" -- "${word#"$chosen"}")
}

# With nothing to offer, Bash offers files.
complete -o default -F _gsyrk gsyrk
