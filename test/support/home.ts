import { execFileSync } from 'node:child_process'
import { locateHome } from '../../src/store/home.ts'
import { openStore } from '../../src/store/open.ts'

/** Opens a home's store in this process, whatever SABLE_MASTER_KEY_FILE says. */
export const openHome = (folder: string) => openStore(locateHome(folder, {}))

/** Every file of a home. Another process reads them, since closing a file here would drop this one's SQLite locks. */
export const storedBytes = (folder: string) =>
  execFileSync('find', [folder, '-type', 'f', '-exec', 'cat', '{}', '+'], { maxBuffer: 1 << 26 })
