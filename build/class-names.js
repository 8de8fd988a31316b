import { readFile } from 'node:fs/promises'
import { transform } from 'esbuild'

/**
 * oidc-provider tells its models and errors apart by their classes' names, which bundling changes where they clash.
 * Keeping every name in the bundle would slow each closure that a call makes, so this keeps only that library's.
 */
export const keepClassNames = {
  name: 'keep-class-names',
  setup(build) {
    build.onLoad({ filter: /node_modules[\\/]oidc-provider[\\/].*\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8')
      return { contents: /\bclass\s/.test(source) ? (await transform(source, { keepNames: true })).code : source }
    })
  },
}
