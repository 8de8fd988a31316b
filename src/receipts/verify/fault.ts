/** Ends a verification. Its message is a sentence for people, and holds no text from the input. */
export class Fault extends Error {}
