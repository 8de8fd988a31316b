/** Only the registry is used. The package's index would add 200 KB to a bundle that is parsed at every start. */
declare module 'prom-client/lib/cluster.js' {
  export { AggregatorRegistry as default } from 'prom-client'
}
