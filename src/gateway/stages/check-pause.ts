import { Refusal } from '../../policy/refusal.ts'
import type { Stage } from '../stage.ts'

export const PAUSED: Refusal = new Refusal('paused', 'The gateway is paused. Ask the operator to run: sablegw resume')

export const checkPause: Stage = (call, next) => (call.grant.isPaused ? PAUSED : next(call))
