import type { Admin } from '../../admin/operation.ts'
import type { Settings } from '../flags/settings.ts'
import type { Arguments, Values } from '../frame/command.ts'
import type { Fields } from './fields.ts'

export interface Named {
  id: string
  name: string
}

type Saved = Named & { warnings?: string[]; key?: string }

/** One kind of thing in the config file. Its fields are its flags, and its operations are those of its commands. */
export interface Section<View extends Named = Named, Flags extends Arguments = Settings<View>> {
  flags: Flags & Settings<NoInfer<View>>
  /** Flags that are a field only where this says so. */
  applies?(flag: string, view: View): boolean
  /** Those that the file is about: in use, and made by the operator. */
  list(admin: Admin): Promise<View[]>
  /** The input of `create`, but for the name. `folder` is the file's. */
  read(args: Values<Flags>, context: { current: View | undefined; folder: string }): Fields | Promise<Fields>
  /** Stored secrets by a name for each. They are compared, and never shown. */
  secrets?(view: View): Fields
  /** Checks that need the network, and so come before the change. */
  check?(admin: Admin, input: Fields, current: View | undefined): Promise<void>
  create(admin: Admin, input: never): Promise<Saved>
  /** The fields of that input which no edit can change. */
  fixed?: string[]
  edit(admin: Admin, input: never): Promise<object>
  remove(admin: Admin, input: { id: string }): Promise<unknown>
}

export function section<View extends Named, Flags extends Arguments>(definition: Section<View, Flags>): Section {
  return definition as unknown as Section
}
