import type { VNode } from 'preact'

const PATHS = {
  overview: 'M4 4h6v9H4zM14 4h6v5h-6zM14 13h6v7h-6zM4 17h6v3H4z',
  server: 'M4 4.5h16v6H4zM4 13.5h16v6H4zM7.5 7.5h.5M7.5 16.5h.5',
  key: 'M12 15.5a4 4 0 1 1-8 0 4 4 0 0 1 8 0zM11 12.5 19.5 4M16.5 7l3 3M13.8 9.7l2 2',
  activity: 'M3 12h4l3-7.5 4 15 3-7.5h4',
  inbox: 'M3.5 13.5 6 5h12l2.5 8.5V19h-17zM3.5 13.5h5l1 2.5h5l1-2.5h5',
  shield: 'M12 3.5 19 6v6c0 4-3 7-7 8.5C8 19 5 16 5 12V6zM9 12l2.2 2.2L15 10',
  signOut: 'M10 4.5H5v15h5M10.5 12H20M16.5 8.5 20 12l-3.5 3.5',
  plus: 'M12 5v14M5 12h14',
  check: 'm5 12.5 4.5 4.5L19 7.5',
  close: 'M6 6l12 12M18 6 6 18',
  copy: 'M9 9h11v11H9zM5.5 15H4V4h11v1.5',
  alert: 'M12 4 21 19.5H3zM12 10v4M12 16.8v.2',
  pause: 'M9 6v12M15 6v12',
  download: 'M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14',
  back: 'm14 6-6 6 6 6',
  next: 'm10 6 6 6-6 6',
  person: 'M15.5 8a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0zM5 20c0-3.5 3-5.5 7-5.5s7 2 7 5.5',
  rules: 'M6 3.5h12v17H6zM9.5 8.5h5M9.5 12h5M9.5 15.5h2.5',
}

export type IconName = keyof typeof PATHS

export const Icon = ({ name }: { name: IconName }): VNode => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
)
