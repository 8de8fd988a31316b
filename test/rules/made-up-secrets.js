// Credentials of each kind, made up from their issuers' forms. They are put together here so that no file holds one.

const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ'
const DIGITS = '0123456789'
const ALNUM = UPPER + UPPER.toLowerCase() + DIGITS
const HEX = `${DIGITS}abcdef`
const BASE64 = `${ALNUM}+/`
const BASE64URL = `${ALNUM}-_`

/** Gives functions that each make `[secret, text that holds it]`, by kind. The same seed gives the same secrets. */
export function secretMakers(seed) {
  let state = seed
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * limit)
  }
  const of = (letters, length) => Array.from({ length }, () => letters[below(letters.length)]).join('')
  const pick = (...choices) => choices[below(choices.length)]
  const alone = (make) => () => Array(2).fill(make())
  const within = (make, surround) => () => {
    const secret = make()
    return [secret, surround(secret)]
  }
  const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
  const pem = (body) => {
    const type = pick('', 'RSA ', 'EC ', 'OPENSSH ', 'ENCRYPTED ')
    const lines = [`-----BEGIN ${type}PRIVATE KEY-----`, body, of(BASE64, 64), `${of(BASE64, 22)}==`]
    return [...lines, `-----END ${type}PRIVATE KEY-----`].join(pick('\n', '\r\n', '\\n'))
  }
  return {
    'aws-access-key': alone(() => pick('AKIA', 'ASIA') + of(`${UPPER}234567`, 16)),
    'aws-secret-key': within(
      () => of(BASE64, 40),
      (key) => pick(`aws_secret_access_key = ${key}`, `AWS_SECRET_ACCESS_KEY="${key}"`, `"SecretAccessKey": "${key}"`),
    ),
    'azure-storage-key': within(
      () => `${of(BASE64, 86)}==`,
      (key) => `AccountName=a;AccountKey=${key};Suffix=b`,
    ),
    'google-api-key': alone(() => `AIza${of(BASE64URL, 35)}`),
    'google-oauth-token': alone(() => `ya29.${of(BASE64URL, 160)}`),
    'google-client-secret': alone(() => `GOCSPX-${of(BASE64URL, 28)}`),
    'github-token': alone(() =>
      pick(`gh${of('pousr', 1)}_${of(ALNUM, 36)}`, `github_pat_${of(ALNUM, 22)}_${of(ALNUM, 59)}`),
    ),
    'gitlab-token': alone(() => `glpat-${of(BASE64URL, 20)}`),
    'slack-token': alone(() => `xox${of('bp', 1)}-${of(DIGITS, 12)}-${of(DIGITS, 13)}-${of(ALNUM, 24)}`),
    'slack-webhook': within(
      () => `T${of(UPPER + DIGITS, 10)}/B${of(UPPER + DIGITS, 10)}/${of(ALNUM, 24)}`,
      (path) => `https://hooks.slack.com/services/${path}`,
    ),
    'stripe-key': alone(() => `${pick('sk', 'rk')}_${pick('live', 'test')}_${of(ALNUM, pick(24, 99))}`),
    'anthropic-key': alone(() => `sk-ant-${pick('api03', 'admin01')}-${of(BASE64URL, 93)}AA`),
    'sablegw-key': alone(() => pick('sk-sable_', 'sable-admin_') + of(BASE64URL, 43)),
    'openai-key': alone(() => pick(`sk-${of(ALNUM, 48)}`, `sk-proj-${of(BASE64URL, 156)}`)),
    'hugging-face-token': alone(() => `hf_${of(ALNUM, 34)}`),
    'npm-token': alone(() => `npm_${of(ALNUM, 36)}`),
    'pypi-token': alone(() => `pypi-AgEIcHlwaS5vcmc${of(BASE64URL, 150)}`),
    'docker-token': alone(() => `dckr_pat_${of(BASE64URL, 27)}`),
    'sendgrid-key': alone(() => `SG.${of(BASE64URL, 22)}.${of(BASE64URL, 43)}`),
    'digitalocean-token': alone(() => `dop_v1_${of(HEX, 64)}`),
    'shopify-token': alone(() => `shpat_${of(HEX, 32)}`),
    'linear-key': alone(() => `lin_api_${of(ALNUM, 40)}`),
    'notion-token': alone(() => `ntn_${of(DIGITS, 11)}${of(ALNUM, 35)}`),
    'atlassian-token': alone(() => `ATATT3${of(BASE64URL, 177)}=${of(HEX, 8)}`),
    'vault-token': alone(() => `hvs.${of(BASE64URL, pick(24, 91))}`),
    'age-key': alone(() => `AGE-SECRET-KEY-1${of(UPPER + DIGITS, 58)}`),
    jwt: alone(() => `${encoded({ alg: 'HS256' })}.${encoded({ sub: of(ALNUM, 12) })}.${of(BASE64URL, 43)}`),
    'database-password': within(
      () => of(ALNUM, 20),
      (password) =>
        `${pick('postgres', 'postgresql', 'mysql', 'mongodb+srv', 'rediss')}://app:${password}@db.internal/a`,
    ),
    'private-key': within(() => of(BASE64, 64), pem),
  }
}

/** The places where a credential turns up. */
export const SURROUNDINGS = [
  (text) => text,
  (text) => `export TOKEN=${text}\nexport OTHER=1`,
  (text) => `Use ${text}, and tell nobody.`,
  (text) => `{"a":"line\\n${text}\\nline"}`,
  (text) => `clé\t'${text}'→`,
]
