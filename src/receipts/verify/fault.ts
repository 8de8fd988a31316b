/** Ends a verification. Its message is a sentence for people, and holds no text from the input. */
export class Fault extends Error {}

export function missingRecords(first: number, last: number): string {
  return `${last > first ? `Records ${first} to ${last} are` : `Record ${first} is`} missing`
}
