/** The everyday vocabulary of software. People say "remove" where a tool says "delete", and "folder" for "directory". */
import { wordsOf } from './words.ts'

const ACTIONS = `
  create add new make insert generate register
  delete remove erase drop destroy discard clear purge forget
  update edit modify change alter patch set replace adjust
  get read fetch retrieve show view display open load see return
  list enumerate browse show all
  search find lookup look locate query seek discover match
  write save store persist record remember
  send post publish submit notify share
  run execute invoke launch start trigger perform
  stop cancel abort terminate kill halt end close
  move rename relocate transfer
  copy duplicate clone fork
  convert transform translate export
  compare diff difference
  check verify validate test inspect
  calculate compute count sum total
  analyze analyse analysis examine evaluate assess
  summarize summary overview digest
  download fetch pull
  upload attach push
  scrape crawl extract parse
  navigate visit go browse
  click press tap
  type fill enter input
  merge combine join
  undo revert rollback restore reset
  switch select choose pick
  reply respond answer comment
  schedule book reserve plan
  buy purchase order
  deploy release ship
  install setup configure
  login signin authenticate auth
  monitor watch track observe
  draw plot render visualize
  think reason reflect`

const THINGS = `
  directory folder dir
  file document doc
  repository repo project codebase
  issue ticket bug
  task todo job
  database db sql
  row record entry item
  column field attribute property
  schema structure layout definition
  info information detail metadata describe
  status state health
  history log past previous
  recent latest newest last
  current now today present
  time date clock
  event meeting appointment calendar
  email mail inbox
  message chat conversation dm
  channel room group
  user person people member account profile
  customer client contact
  organization org company team
  permission access role allowed
  setting config configuration preference option
  web internet online website site webpage page
  url link address
  image picture photo screenshot img
  video movie clip
  audio sound music song
  speech voice
  chart graph diagram plot
  spreadsheet sheet excel workbook
  presentation slide deck powerpoint ppt
  note memo
  article post story news
  paper publication research
  documentation docs manual guide reference
  package library module dependency
  command shell terminal cli
  code source script program
  error exception failure problem
  relation relationship link connection
  label tag category
  location place position coordinates
  route directions
  weather forecast temperature
  price cost quote rate
  payment charge invoice bill
  stock share equity
  statistics stats metrics analytics
  multiple several many batch bulk
  content text body`

const related = new Map<string, Set<string>>()
for (const line of (ACTIONS + THINGS).split('\n')) {
  const terms = wordsOf(line).map(({ term }) => term)
  for (const term of terms) related.set(term, new Set([...(related.get(term) ?? []), ...terms]))
}

export const relatedTerms = (term: string): string[] => [...(related.get(term) ?? [])].filter((other) => other !== term)
