import { Problem } from '../../problem.ts'
import type { Target } from '../../store/registry/entities.ts'
import { credentialsOf } from '../../upstream/credentials/of-target.ts'

const SEALED = '[sealed]'
/** A shorter credential may be part of an ordinary word by chance. */
const DISTINCT_LENGTH = 8

/** A URL in pieces that each start with their "/", "?" or "&". */
export const urlPieces = (url: string): string[] => url.split(/(?=[/?&])/)

const piecesOf = (target: Target): string[] =>
  target.transport === 'http' ? urlPieces(target.url) : [target.command, ...target.args]

function hide(text: string, credential: string): string {
  if (credential.length >= DISTINCT_LENGTH) return text.replaceAll(credential, SEALED)
  return text.replace(new RegExp(`(?<![\\w.-])${credential.replace(/\W/g, '\\$&')}(?![\\w.-])`, 'g'), SEALED)
}

/**
 * The pieces of a URL, or a program and its arguments, with `[sealed]` for each credential. `variables` are further
 * ones that a credential may have been taken from.
 */
export function shownTarget(target: Target, variables: Record<string, string> = {}): string[] {
  const fromVariables = credentialsOf({ transport: 'stdio', command: '', args: [], cwd: '', env: variables, marks: {} })
  const credentials = [...credentialsOf(target), ...fromVariables]
  // The program, or the three pieces of an origin.
  const open = target.transport === 'http' ? 3 : 1
  return piecesOf(target).map((piece, index) => {
    if (index < open) return piece
    const [[, value = ''] = []] = target.transport === 'http' ? new URLSearchParams(piece) : []
    const isEncoded = !piece.includes(value) && credentials.some((credential) => value.includes(credential))
    return isEncoded ? piece.replace(/=.*/s, `=${SEALED}`) : credentials.reduce(hide, piece)
  })
}

/** The inverse: puts the stored credential in the place of each `[sealed]`. None goes to another origin. */
export function withSealedValues(
  pieces: string[],
  transport: Target['transport'],
  target: Target | undefined,
): string[] {
  const stored = target?.transport === transport ? piecesOf(target) : []
  const shown =
    target && stored.length > 0 && (transport === 'stdio' || pieces.slice(0, 3).join() === stored.slice(0, 3).join())
      ? shownTarget(target)
      : []
  return pieces.map((piece, index) => {
    if (!piece.includes(SEALED)) return piece
    const fits = (at: number): boolean =>
      shown[at] === piece && (piece !== SEALED || shown[at - 1] === pieces[index - 1])
    const [place, another] = fits(index) ? [index] : [...shown.keys()].filter(fits)
    if (place !== undefined && another === undefined) return stored[place] as string
    const field = transport === 'http' ? 'url' : 'command'
    throw new Problem(
      'invalid_input',
      `Invalid ${field}: no stored credential fits its ${SEALED}; give it first, with "sablegw servers add" or "servers edit".`,
    )
  })
}
