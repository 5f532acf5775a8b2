# shellcheck shell=bash
# Completion for tracebraid. It asks the command itself, so it knows every option and every hook on the plugin path.

_tracebraid() {
  local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} words
  if ((COMP_CWORD == 1)); then
    words=$("$program" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\) .*/\1/p')
  elif [[ $previous == --hook ]]; then
    words=$("$program" hooks --format csv --table hooks | sed '1d; s/,.*//')
  elif [[ $previous == --format || $previous == -f ]]; then
    case $command in
      print | list) words="text jsonl csv" ;;
      flame) words="html folded pprof" ;;
      watch) words="text lines jsonl" ;;
      *) words="text json csv" ;;
    esac
  elif [[ $current == -* ]]; then
    words=$("$program" "$command" --help 2>/dev/null | grep -oE '^  (-.,)?--[a-z-]+' | grep -oE -- '--[a-z-]+')
  elif [[ $command == list ]] && ((COMP_CWORD == 2)); then
    words=$("$program" list --help | sed -n 's/^  KIND.*{\(.*\)}.*/\1/p' | tr , ' ')
  else
    return
  fi
  local word
  for word in $words; do
    [[ $word == "$current"* ]] && COMPREPLY+=("$word")
  done
}

complete -o default -F _tracebraid tracebraid
