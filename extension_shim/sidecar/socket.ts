// A WebSocket client for one peer: our own sidecar. The global WebSocket would send loopback
// traffic through HTTP_PROXY, and an extension cannot import a library without an install.
import { randomBytes } from "node:crypto";
import { connect, type Socket } from "node:net";
import { catchErrors } from "../failures.ts";

const FINAL = 0x80;
const MASKED = 0x80;
const TEXT = 0x1;
const CLOSE = 0x8;
// A frame starts with two bytes. The second holds the length, or one of these two marks, which say
// that the length follows in 2 or 8 bytes (RFC 6455, section 5.2).
const HEAD_BYTES = 2;
const MEDIUM = 126;
const LONG = 127;
const MASK_BYTES = 4;

interface Listener {
  opened(): void;
  message(text: string): void;
  closed(cause: string): void;
}

export class LoopbackSocket {
  private readonly socket: Socket;
  private readonly listener: Listener;
  private chunks: Buffer[] = [];
  private buffered = 0;
  private needed = 1;
  private upgraded = false;

  constructor(port: number, token: string, listener: Listener) {
    this.listener = listener;
    this.socket = connect({ host: "127.0.0.1", port, noDelay: true }).unref();
    const closed = catchErrors("close the connection", (cause: string) => listener.closed(cause));
    const receive = catchErrors("read an answer", (chunk: Buffer) => this.receive(chunk));
    this.socket.on("data", (chunk: Buffer) => {
      const wasRead = receive(chunk);
      if (!wasRead) closed("its answer could not be read");
    });
    this.socket.on("error", (error) => closed(error.message));
    this.socket.on("close", () => closed("the connection closed"));
    const headers = [
      "GET / HTTP/1.1",
      `Host: 127.0.0.1:${port}`,
      "Upgrade: websocket",
      "Connection: Upgrade",
      `Sec-WebSocket-Key: ${randomBytes(16).toString("base64")}`,
      "Sec-WebSocket-Version: 13",
      `Authorization: Bearer ${token}`,
    ];
    this.socket.write(`${headers.join("\r\n")}\r\n\r\n`);
  }

  send(text: string): void {
    const length = Buffer.byteLength(text);
    const mark = lengthMark(length);
    // The mask stays zero. Masking protects proxies, and there is none on this path.
    const start = HEAD_BYTES + lengthBytes(mark) + MASK_BYTES;
    const frame = Buffer.allocUnsafe(start + length).fill(0, 0, start);
    frame[0] = FINAL | TEXT;
    frame[1] = MASKED | mark;
    if (mark === MEDIUM) frame.writeUInt16BE(length, HEAD_BYTES);
    if (mark === LONG) frame.writeBigUInt64BE(BigInt(length), HEAD_BYTES);
    frame.write(text, start);
    this.socket.write(frame);
  }

  close(): void {
    this.socket.destroy();
  }

  private receive(chunk: Buffer): true {
    this.chunks.push(chunk);
    this.buffered += chunk.length;
    while (this.buffered >= this.needed && !this.socket.destroyed) {
      const data = Buffer.concat(this.chunks);
      const used = this.upgraded ? this.readFrame(data) : this.readUpgrade(data);
      this.chunks = [data.subarray(used)];
      this.buffered -= used;
    }
    return true;
  }

  /** Reads the answer to our handshake. Each reader returns the bytes that it used, and sets the next need. */
  private readUpgrade(data: Buffer): number {
    const end = data.indexOf("\r\n\r\n");
    if (end < 0) return this.waitFor(data.length + 1);
    this.needed = HEAD_BYTES;
    this.upgraded = data.toString("latin1", 0, end).startsWith("HTTP/1.1 101");
    if (this.upgraded) this.listener.opened();
    else this.socket.destroy(new Error("it refused the connection"));
    return end + 4;
  }

  /** Reads one frame. The sidecar sends only whole text frames, with no fragments and no pings. */
  private readFrame(data: Buffer): number {
    const mark = data.readUInt8(1);
    const start = HEAD_BYTES + lengthBytes(mark);
    if (data.length < start) return this.waitFor(start);
    const end = start + lengthIn(data, mark);
    if (data.length < end) return this.waitFor(end);
    this.needed = HEAD_BYTES;
    if (data[0] === (FINAL | TEXT)) this.listener.message(data.toString("utf8", start, end));
    if (data[0] === (FINAL | CLOSE)) this.close();
    return end;
  }

  private waitFor(bytes: number): 0 {
    this.needed = bytes;
    return 0;
  }
}

function lengthMark(length: number): number {
  if (length < MEDIUM) return length;
  return length <= 0xffff ? MEDIUM : LONG;
}

function lengthBytes(mark: number): number {
  if (mark === LONG) return 8;
  return mark === MEDIUM ? 2 : 0;
}

function lengthIn(frame: Buffer, mark: number): number {
  if (mark === LONG) return Number(frame.readBigUInt64BE(HEAD_BYTES));
  return mark === MEDIUM ? frame.readUInt16BE(HEAD_BYTES) : mark;
}
