/**
 * The credentials that can be told by their form. Each has a fixed start, and a rest that is tried only there. A rest
 * either succeeds or gives up within a bounded length, or within one run of its characters, which keeps time linear.
 */
export interface SecretKind {
  name: string
  /** Plain text of three characters or more, any of which begins one. */
  starts: string[]
  /** What follows. If it has a group, only that is the secret. */
  rest: RegExp
}

const kind = (name: string, starts: string, rest: RegExp): SecretKind => ({ name, starts: starts.split(' '), rest })

const LINE_BREAK = String.raw`(?:\s|\\{1,2}[nr])`
const PEM_LINE = String.raw`[A-Za-z\d+/=]{16,16384}`
/** The body may have headers, prefixes on its lines and escaped line breaks. One that was cut short counts too. */
const PRIVATE_KEY = new RegExp(
  String.raw`[A-Z\d ]{0,40}PRIVATE KEY(?: BLOCK)?-----(?=(?:[^-]|-(?!----)){0,400}?[A-Za-z\d+/]{32})` +
    String.raw`(?:(?:[^-]|-(?!----)){0,20000}-----END [A-Z\d ]{0,60}-----|(?:${LINE_BREAK}{0,40}${PEM_LINE}){1,400})`,
)
/** Leaves out `user:password@` and `user:${PASSWORD}@`, as documentation has them. */
const URL_PASSWORD = /(?:\+\w{1,16})?:\/\/[^\s:/@]{0,64}:((?=[^\s@/]{0,127}\d)[^\s@/${}<>]{8,128})@/

export const SECRET_KINDS: SecretKind[] = [
  kind('aws-access-key', 'AKIA ASIA', /[A-Z\d]{16}(?![A-Za-z\d])/),
  kind(
    'aws-secret-key',
    'secret_access_key SECRET_ACCESS_KEY SecretAccessKey secretAccessKey',
    /[\s"'\\]{0,8}[=:>][\s"'\\]{0,8}([A-Za-z\d+/]{40})(?![A-Za-z\d+/])/,
  ),
  kind('azure-storage-key', 'AccountKey= SharedAccessKey=', /([A-Za-z\d+/]{43,86}={1,2})/),
  kind('google-api-key', 'AIza', /[\w-]{35}(?![\w-])/),
  kind('google-oauth-token', 'ya29.', /[\w.-]{30}[\w.-]*/),
  kind('google-client-secret', 'GOCSPX-', /[\w-]{28}/),
  kind('github-token', 'ghp_ gho_ ghu_ ghs_ ghr_', /[A-Za-z\d]{36}\w*/),
  kind('github-token', 'github_pat_', /\w{60}\w*/),
  kind('gitlab-token', 'glpat- gldt- glrt- glptt-', /[\w-]{20}[\w-]*(?:\.[a-z\d]{2}\.[a-z\d]{9})?/),
  kind('slack-token', 'xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-', /\d[A-Za-z\d-]{18}[A-Za-z\d-]*/),
  kind('slack-webhook', 'hooks.slack.com/services/', /(T[A-Z\d]{8,12}\/B[A-Z\d]{8,12}\/[A-Za-z\d]{24})/),
  kind('stripe-key', 'sk_live_ sk_test_ rk_live_ rk_test_ whsec_', /[A-Za-z\d]{20}[A-Za-z\d]*/),
  kind('anthropic-key', 'sk-ant-', /[a-z]{3,8}\d\d-[\w-]{32}[\w-]*/),
  kind('sablegw-key', 'sk-sable_', /[\w-]{43}/),
  kind('sablegw-key', 'sable-', /[a-z-]{1,20}_[\w-]{43}(?![\w-])/),
  kind('openai-key', 'sk-', /(?:(?:proj|svcacct|admin|or-v1)-[\w-]{32}[\w-]*|[A-Za-z\d]{32}[A-Za-z\d]*)/),
  kind('hugging-face-token', 'hf_', /[A-Za-z\d]{34}(?!\w)/),
  kind('npm-token', 'npm_', /[A-Za-z\d]{36}(?!\w)/),
  kind('pypi-token', 'pypi-AgE', /[\w-]{50}[\w-]*/),
  kind('docker-token', 'dckr_pat_', /[\w-]{27}[\w-]*/),
  kind('sendgrid-key', 'SG.', /[\w-]{22}\.[\w-]{43}/),
  kind('digitalocean-token', 'dop_v1_ doo_v1_ dor_v1_', /[a-f\d]{64}/),
  kind('shopify-token', 'shpat_ shpca_ shppa_ shpss_', /[a-fA-F\d]{32}/),
  kind('linear-key', 'lin_api_', /[A-Za-z\d]{40}/),
  kind('notion-token', 'ntn_', /\d{11}[A-Za-z\d]{35}/),
  kind('atlassian-token', 'ATATT3', /[\w=-]{100}[\w=-]*/),
  kind('vault-token', 'hvs.', /[\w-]{24}[\w-]*/),
  kind('age-key', 'AGE-SECRET-KEY-1', /[A-Z\d]{58}/),
  kind('jwt', 'eyJ', /(?<![_-]eyJ)[\w-]{10}[\w-]*\.eyJ[\w-]{4}[\w-]*\.[\w-]{20}[\w-]*/),
  kind('database-password', 'postgresql postgres mysql mongodb rediss redis amqps amqp', URL_PASSWORD),
  { name: 'private-key', starts: ['-----BEGIN '], rest: PRIVATE_KEY },
]
