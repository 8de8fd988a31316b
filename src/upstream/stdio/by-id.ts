/**
 * A map for values that come and go at a high rate. A Map's outgrown tables keep their entries alive until the next
 * full collection, which cost a tenth of a call's time.
 */
export class ById<Value> {
  size = 0
  readonly #values: Record<number, Value> = Object.create(null)

  get(id: number): Value | undefined {
    return this.#values[id]
  }

  /** The id must be new. */
  add(id: number, value: Value): void {
    this.#values[id] = value
    this.size++
  }

  delete(id: number): boolean {
    if (!(id in this.#values)) return false
    this.size--
    return delete this.#values[id]
  }

  /** In the order of their ids. */
  values(): Value[] {
    return Object.values(this.#values)
  }
}
