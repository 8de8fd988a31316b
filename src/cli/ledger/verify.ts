import { createReadStream, readFileSync, statSync } from 'node:fs'
import { Problem } from '../../problem.ts'
import { isSigner } from '../../receipts/crypto.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { type Verdict, verifyReceipts } from '../../receipts/verify/verify.ts'
import { readSigners } from '../../store/open.ts'
import { systemCause } from '../../system-error.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { note } from '../terminal/output.ts'
import { withProgress } from '../terminal/progress.ts'

const EXIT_CODES: Record<Verdict['outcome'], number> = { intact: 0, broken: 1, unknown_signer: 3 }

export const receiptsVerify: Command = command({
  args: {
    file: { type: 'positional', description: 'A receipt, a response, an array or an export; - is standard input' },
    signer: { type: 'string', multiple: true, valueHint: 'KEY', description: "Trust this key, not the home's keys" },
    args: { type: 'string', valueHint: 'FILE', description: 'Demand a record of the JSON arguments in this file' },
    complete: { type: 'boolean', description: 'Demand a whole, unfiltered export' },
  },
  async run({ args: { file, signer, args, complete }, home, json, show }) {
    if (signer && !signer.every(isSigner)) throw new UsageError('--signer takes a key as "receipts signer" prints it')
    const options = { crypto: nodeCrypto, trusted: signer ?? (await readSigners(home)), complete }

    const verdict = await withProgress('Verifying', async (report) => {
      const stats = file === '-' ? undefined : statSync(file)
      const canReopen = stats?.isFile() === true
      return verifyReceipts(
        { open: () => (file === '-' ? process.stdin : createReadStream(file)), canReopen },
        {
          ...options,
          args: args === undefined ? undefined : readFileSync(args),
          onProgress: canReopen ? (bytes) => report(Math.min(1, bytes / stats.size)) : undefined,
        },
      )
    }).catch((error: NodeJS.ErrnoException) => {
      throw error.syscall
        ? new Problem('not_found', `Cannot read ${error.path ?? 'the input'} (${systemCause(error)}).`)
        : error
    })

    show(verdict, ({ message }) => message)
    if (verdict.outcome === 'unknown_signer' && !json)
      note("If the gateway's operator gave you that key, pass it as --signer.")
    return EXIT_CODES[verdict.outcome]
  },
})
