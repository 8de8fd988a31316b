const SIGNATURE = '"signature":"'
const SIGNER = '","signer":"'

/** A call's receipt, as the caller is given it. */
export class SignedReceipt {
  /** In canonical form, with its signature. */
  readonly text: string
  readonly signature: string
  readonly signer: string
  /** Where the signature's member starts, and the signer's after it. */
  readonly #cut: [from: number, to: number]

  /** Inside a string every quote is escaped, so only the members themselves can match. */
  constructor(text: string) {
    const from = text.lastIndexOf(SIGNATURE)
    const end = text.indexOf(SIGNER, from)
    this.text = text
    this.signature = text.slice(from + SIGNATURE.length, end)
    this.signer = text.slice(end + SIGNER.length, text.indexOf('"', end + SIGNER.length))
    this.#cut = [from, end + '",'.length]
  }

  get signedBytes(): Buffer {
    return Buffer.from(this.text.slice(0, this.#cut[0]) + this.text.slice(this.#cut[1]))
  }
}
