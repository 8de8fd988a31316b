/** Who is signed in. The gateway enforces their role; the pages only leave out what it would refuse. */
import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { Me } from '../admin/people/me.ts'

export const MeContext = createContext<Me | undefined>(undefined)

export interface Viewer extends Me {
  isAdmin: boolean
  /** The servers, the rules, and everyone's keys and calls. */
  readsAll: boolean
  decides: boolean
  makesKeys: boolean
}

export function useMe(): Viewer {
  const me = useContext(MeContext) as Me
  const isAdmin = me.role === 'admin'
  return {
    ...me,
    isAdmin,
    readsAll: isAdmin || me.role === 'auditor',
    decides: isAdmin || me.role === 'approver',
    makesKeys: me.person?.may_make_keys ?? true,
  }
}
