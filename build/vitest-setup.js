import { bundle } from './bundle.js'

/** Tests run the command as users do, from the bundle, unless SABLEGW_COMMAND names another build. */
export async function setup() {
  if (!process.env.SABLEGW_COMMAND) await bundle()
}
