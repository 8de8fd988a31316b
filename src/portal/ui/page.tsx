import type { ComponentChildren, VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import { printable } from '../../wire/printable.ts'
import { linkTo } from '../route.ts'
import type { Query } from '../use-query.ts'
import { Icon, type IconName } from './icon.tsx'
import { Failure } from './notice.tsx'
import { Name } from './text.tsx'

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${printable(title)} · sablegw`
  }, [title])
}

export type PageLink = [page: string, label: string]

interface PageProps {
  title: string
  about?: ComponentChildren
  badge?: ComponentChildren
  actions?: ComponentChildren
  back?: PageLink
  /** Sibling pages. The one labelled as the title is the current one. */
  tabs?: PageLink[]
  children: ComponentChildren
}

export function Page({ title, about, badge, actions, back, tabs, children }: PageProps): VNode {
  useTitle(title)
  return (
    <>
      <div class="page-head">
        {back && (
          <a class="back" href={linkTo(back[0])}>
            <Icon name="back" />
            {back[1]}
          </a>
        )}
        <div class="page-title">
          <div class="row">
            <h1>
              <Name of={title} />
            </h1>
            {badge}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {tabs && (
        <nav class="tabs" aria-label="Pages">
          {tabs.map(([page, label]) => (
            <a key={page} href={linkTo(page)} aria-current={label === title ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
      )}
      {children}
    </>
  )
}

interface CardProps {
  title: ComponentChildren
  action?: ComponentChildren
  children: ComponentChildren
}

export const Card = ({ title, action, children }: CardProps): VNode => (
  <section class="card">
    <div class="card-head">
      <h2>{title}</h2>
      {action}
    </div>
    {children}
  </section>
)

export const Empty = ({ icon, title, action, children }: CardProps & { icon: IconName }): VNode => (
  <div class="card empty">
    <Icon name={icon} />
    <h2>{title}</h2>
    <p class="muted">{children}</p>
    {action}
  </div>
)

export const Loading = ({ label = 'Loading…' }: { label?: string }): VNode => (
  <p class="loading" role="status">
    {label}
  </p>
)

/** A query's data once it is there, under the reason if it could not be renewed. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>
  children(data: Data): ComponentChildren
}): VNode {
  return (
    <>
      <Failure error={query.error} />
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  )
}

/** Stands in for the page of one thing until that has loaded. */
export const PendingPage = ({ title, back, error }: { title: string; back: PageLink; error?: Error }): VNode => (
  <Page title={error ? title : '…'} back={back}>
    {error ? <Failure error={error} /> : <Loading />}
  </Page>
)
