// Arrays of integers, inflated a chunk at a time on first use (see columns.py).

const CHUNK = 65536;
const KINDS = { Int8: Int8Array, Uint8: Uint8Array, Float64: Float64Array };

class Column {
  #stored;
  #loading = new Map();
  #whole;
  chunks = [];

  constructor({ kind, size, chunks }) {
    this.Kind = KINDS[kind];
    this.size = size;
    this.#stored = chunks;
  }

  /** Make `at` work for these ascending indices, or for all. */
  async load(indices) {
    const wanted = indices ? chunksOf(indices) : range(this.#stored.length);
    await Promise.all(wanted.map((index) => this.chunk(index)));
    return this;
  }

  at(index) {
    return this.chunks[index >>> 16][index & 0xffff];
  }

  async all() {
    await this.load();
    return (this.#whole ??=
      this.chunks.length === 1 ? this.chunks[0] : joined(this.chunks, this.Kind));
  }

  /** The one value of a chunk that holds no other. */
  constant(index) {
    return typeof this.#stored[index] === "number" ? this.#stored[index] : undefined;
  }

  chunk(index) {
    return remembered(
      this.#loading,
      index,
      async () => (this.chunks[index] = await this.#decode(index)),
    );
  }

  async #decode(index) {
    const count = Math.min(CHUNK, this.size - index * CHUNK);
    if (this.constant(index) !== undefined) return new this.Kind(count).fill(this.constant(index));
    const buffer = await inflate(this.#stored[index]);
    return this.Kind === Float64Array
      ? summed(new Uint8Array(buffer), count)
      : new this.Kind(buffer);
  }
}

function chunksOf(ascending) {
  const chunks = [];
  for (let i = 0; i < ascending.length; i = firstAtLeast(ascending, (chunks.at(-1) + 1) * CHUNK))
    chunks.push(ascending[i] >>> 16);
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
  for (let part; !(part = await reader.read()).done;) parts.push(part.value);
  return joined(parts, Uint8Array).buffer;
}

/** Values from their folded differences, which are stored as one plane per byte. */
function summed(planes, count) {
  const values = new Float64Array(count);
  for (let i = 0, value = 0; i < count; i++) {
    let folded = 0;
    for (let at = planes.length - count + i; at >= 0; at -= count)
      folded = folded * 256 + planes[at];
    values[i] = value += planes[i] & 1 ? -(folded + 1) / 2 : folded / 2;
  }
  return values;
}
