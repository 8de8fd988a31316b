/** The scripts ask the program itself what may come next, so they never go out of date. */
import { argumentsOf, type Command, type CommandEntry, type CommandTree, command, UsageError } from './frame/command.ts'
import { print } from './terminal/output.ts'

/** Each falls back on the names of files. */
const SCRIPTS: Record<string, string> = {
  bash: `_sablegw() {
  local IFS=$'\\n'
  COMPREPLY=($(sablegw completions bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _sablegw sablegw`,
  zsh: `#compdef sablegw
_sablegw() {
  local -a found
  found=(\${(f)"$(sablegw completions zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _sablegw ]]; then _sablegw; else compdef _sablegw sablegw; fi`,
  fish: `function __sablegw
  set -l current (commandline -ct)
  set -l found (sablegw completions fish -- (commandline -opc)[2..] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c sablegw -f -a '(__sablegw)'`,
}

/** What may follow these whole words. */
async function following(target: CommandEntry[1], words: string[], wantsFlag: boolean): Promise<string[]> {
  if (typeof target !== 'function') {
    const index = words.findIndex((word) => Object.hasOwn(target, word))
    const [, next] = target[words[index] ?? ''] ?? []
    return next ? following(next, words.slice(index + 1), wantsFlag) : wantsFlag ? ['--help'] : Object.keys(target)
  }
  if (words.includes('--')) return []
  const flags = Object.entries(argumentsOf(await target())).filter(([, { type }]) => type !== 'positional')
  const [, awaiting] = flags.find(([name, { type }]) => type === 'string' && `--${name}` === words.at(-1)) ?? []
  if (awaiting)
    return /^[a-z-]+(\|[a-z-]+)+$/.test(awaiting.valueHint ?? '') ? String(awaiting.valueHint).split('|') : []
  return wantsFlag
    ? flags.flatMap(([name, flag]) => [`--${name}`, ...(flag.negativeDescription ? [`--no-${name}`] : [])])
    : []
}

export const completionsOf = (tree: CommandTree): Command =>
  command({
    args: { shell: { type: 'positional', description: Object.keys(SCRIPTS).join(', ') } },
    takesRest: true,
    async run({ args, rest }) {
      if (!Object.hasOwn(SCRIPTS, args.shell))
        throw new UsageError(`SHELL is one of ${Object.keys(SCRIPTS).join(', ')}`)
      const typed = rest.at(-1)
      if (typed === undefined) return print(SCRIPTS[args.shell] as string)
      const found = await following(tree, rest.slice(0, -1), typed.startsWith('-'))
      for (const word of found.filter((word) => word.startsWith(typed))) print(word)
    },
  })
