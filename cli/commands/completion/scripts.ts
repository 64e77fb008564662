/**
 * The scripts know no command or flag. At each Tab they ask the program, so a saved script outlives any upgrade. The
 * answer is the line `files`, or the line `words` followed by a `<word>\t<description>` line for each candidate.
 */

export const COMPLETE = '__complete';

const bash = (name: string) => `_${name}_complete() {
  # Bash splits words at = and : too, so join those that have no space between them.
  local line=$COMP_LINE word words=()
  for word in "\${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ $line == [[:space:]]* || \${#words[@]} == 0 ]]; then words+=("$word"); else words[\${#words[@]}-1]+=$word; fi
    line=\${line#*"$word"}
  done
  # Bash replaces only $2, which is the end of the current word.
  local kept=\${words[\${#words[@]}-1]%"$2"} mode
  COMPREPLY=()
  {
    read -r mode
    [[ $mode == files ]] && return
    compopt +o default 2>/dev/null
    while IFS=$'\\t' read -r word _; do
      [[ $word == */ ]] && compopt -o nospace 2>/dev/null
      word=\${word#"$kept"}
      [[ $word == *[^[:alnum:]_.,/:=@-]* ]] && printf -v word %q "$word"
      COMPREPLY+=("$word")
    done
  } <<<"$(${name} ${COMPLETE} -- "\${words[@]:1}" 2>/dev/null)"
  return 0
}
complete -o default -F _${name}_complete ${name}
`;

const zsh = (name: string) => `#compdef ${name}
_${name}() {
  local line entry
  local -a lines whole partial
  lines=("\${(@f)$(${name} ${COMPLETE} -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ $lines[1] == files ]]; then
    compset -P '--*='
    _files
    return
  fi
  for line in "\${(@)lines[2,-1]}"; do
    entry=\${\${\${line//:/\\\\:}%$'\\t'}/$'\\t'/:}
    if [[ $line == */$'\\t'* ]]; then partial+=("$entry"); else whole+=("$entry"); fi
  done
  _describe ${name} whole -- partial -S ''
}
# The first case is that of a file named _${name} in $fpath.
if [[ $funcstack[1] == _${name} ]]; then _${name} "$@"; else compdef _${name} ${name}; fi
`;

const fish = (name: string) => `function __${name}_complete
    set -l current (commandline --current-token --cut-at-cursor)
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l lines (${name} ${COMPLETE} -- $words[2..] "$current" 2>/dev/null)
    if test "$lines[1]" = files
        set -l flag (string match --regex -- '^--[^=]*=' "$current")
        printf '%s\\n' "$flag"(__fish_complete_path (string replace --regex -- '^--[^=]*=' '' "$current"))
    else
        printf '%s\\n' $lines[2..]
    end
end
complete --command ${name} --erase
complete --command ${name} --no-files --arguments '(__${name}_complete)'
`;

/** A program's name needs no quoting: it consists of letters, digits and hyphens. */
export const SCRIPTS = { bash, zsh, fish };
