// Arrays of integers, inflated a chunk at a time on first use (see columns.py).

import { firstAtLeast, joined, range, remembered } from "./arrays.js";

const CHUNK_BITS = 16;
export const CHUNK = 1 << CHUNK_BITS;
const KINDS = { Int8: Int8Array, Uint8: Uint8Array, Float64: Float64Array };

export class Column {
  #Kind;
  #size;
  #stored;
  #loading = new Map();
  #chunks = [];
  #whole;

  constructor({ kind, size, chunks }) {
    this.#Kind = KINDS[kind];
    this.#size = size;
    this.#stored = chunks;
  }

  /** Make `at` work for these ascending indices, or for all. */
  async load(indices) {
    const wanted = indices ? chunksOf(indices) : range(this.#stored.length);
    await Promise.all(wanted.map((index) => this.chunk(index)));
    return this;
  }

  at(index) {
    return this.#chunks[index >>> CHUNK_BITS][index & (CHUNK - 1)];
  }

  async all() {
    await this.load();
    this.#whole ??= this.#chunks.length === 1 ? this.#chunks[0] : joined(this.#chunks, this.#Kind);
    return this.#whole;
  }

  /** The one value of a chunk that holds no other. */
  constant(index) {
    return typeof this.#stored[index] === "number" ? this.#stored[index] : undefined;
  }

  chunk(index) {
    return remembered(this.#loading, index, async () => {
      this.#chunks[index] = await this.#decode(index);
      return this.#chunks[index];
    });
  }

  async #decode(index) {
    const count = Math.min(CHUNK, this.#size - index * CHUNK);
    if (this.constant(index) !== undefined) return new this.#Kind(count).fill(this.constant(index));
    const bytes = await inflate(this.#stored[index]);
    return this.#Kind === Float64Array ? summed(bytes, count) : new this.#Kind(bytes.buffer);
  }
}

/** The chunks in which some ascending indices lie. */
export function chunksOf(ascending) {
  const chunks = [];
  let next = 0;
  while (next < ascending.length) {
    chunks.push(ascending[next] >>> CHUNK_BITS);
    next = firstAtLeast(ascending, (chunks.at(-1) + 1) * CHUNK);
  }
  return chunks;
}

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  writer.write(bytes);
  writer.close();
  const parts = [];
  const reader = stream.readable.getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    parts.push(part.value);
  }
  return joined(parts, Uint8Array);
}

/** Values from their folded differences, which are stored as one plane per byte. */
function summed(planes, count) {
  const values = new Float64Array(count);
  let value = 0;
  for (let i = 0; i < count; i++) {
    let folded = 0;
    for (let at = planes.length - count + i; at >= 0; at -= count) {
      folded = folded * 256 + planes[at];
    }
    value += planes[i] & 1 ? -(folded + 1) / 2 : folded / 2;
    values[i] = value;
  }
  return values;
}
