import { existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Problem } from '../../problem.ts'
import { timeStamp } from '../../store/files.ts'
import { hasStore, writeBackup } from '../../store/upkeep/backup.ts'
import { outputFile } from '../flags/output-file.ts'
import { type Command, command } from '../frame/command.ts'
import { note } from '../terminal/output.ts'
import { withProgress } from '../terminal/progress.ts'

export const backup: Command = command({
  args: {
    file: { type: 'positional', required: false, description: 'The file to write, or a folder for a dated one (.)' },
    force: { type: 'boolean', description: 'Replace the file if it exists' },
  },
  async run({ args: { file: path = '.', force }, home, json, admin, show }) {
    if (!(await hasStore(home)))
      throw new Problem(
        'not_found',
        `There is no store in ${home.databaseUrl ? 'the database' : home.folder} to back up.`,
      )
    const isFolder = path.endsWith('/') || statSync(path, { throwIfNoEntry: false })?.isDirectory()
    const file = outputFile(isFolder ? join(path, `sablegw-${timeStamp()}.backup`) : path, home)
    if (existsSync(file) && !force) throw new Problem('conflict', `${file} exists; pass --force to replace it.`)

    const { store } = await admin()
    const { count, chains } = await withProgress('Checking the copy', (report) => writeBackup(store, file, report))
    const last_seq = chains[0]?.last ?? 0
    show({ file, bytes: statSync(file).size, count, last_seq }, () => `Wrote and verified ${file} (records: ${count}).`)
    if (!json) note(`It does not hold the master key. Keep a copy of ${home.masterKeyFile} somewhere else.`)
  },
})
