// Preloaded into a command, which is then killed just before its DIE_AT-th change to a file's name.
const fs = require('node:fs')

let left = Number(process.env.DIE_AT)
for (const name of ['linkSync', 'renameSync']) {
  const change = fs[name]
  fs[name] = (...args) => {
    if (--left === 0) process.kill(process.pid, 'SIGKILL')
    return change(...args)
  }
}
