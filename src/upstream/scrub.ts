export { isSecretName } from './credentials/recognize.ts'
export { scrubber } from './credentials/scrub.ts'
