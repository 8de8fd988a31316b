import { z } from 'zod'

export const MAX_PAGE = 1000

export const limitField = z.coerce.number().int().min(1).max(MAX_PAGE)
export const offsetField = z.coerce.number().int().min(0).default(0).describe('The next_offset of the page before')

export const offsetPage = (has_more: boolean, next: number): { has_more: boolean; next_offset: number | null } => ({
  has_more,
  next_offset: has_more ? next : null,
})
