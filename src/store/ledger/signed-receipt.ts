const MEMBER = '"signature":"'

/** A call's receipt, as the caller is given it. */
export class SignedReceipt {
  /** In canonical form, with its signature. */
  readonly text: string

  constructor(text: string) {
    this.text = text
  }

  get signature(): string {
    return this.#member(MEMBER)
  }

  get signer(): string {
    return this.#member('"signer":"')
  }

  get signedBytes(): Buffer {
    return Buffer.from(this.text.replace(`${MEMBER}${this.signature}",`, ''))
  }

  /** Inside a string every quote is escaped, so only the member itself can match. */
  #member(start: string): string {
    const from = this.text.lastIndexOf(start) + start.length
    return this.text.slice(from, this.text.indexOf('"', from))
  }
}
