import type { VNode } from 'preact'
import { linkTo } from '../route.ts'

export const Brand = (): VNode => (
  <a class="brand" href={linkTo('')}>
    <img src="icon.svg" alt="" width={26} height={26} />
    sablegw
  </a>
)
