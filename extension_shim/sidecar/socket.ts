// A WebSocket client for one peer: our own sidecar. The global WebSocket would send loopback
// traffic through HTTP_PROXY, and an extension cannot import a library without an install.
import { randomBytes } from "node:crypto";
import { connect, type Socket } from "node:net";
import { catchErrors } from "../failures.ts";

const FINAL = 0x80;
const MASKED = 0x80;
const TEXT = 0x1;
const CLOSE = 0x8;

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
    this.socket.on("data", (chunk: Buffer) => receive(chunk) ?? closed("its answer could not be read"));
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
    const lengthBytes = length < 126 ? 0 : length < 0x10000 ? 2 : 8;
    // The mask stays zero. Masking protects proxies, and there is none on this path.
    const start = 2 + lengthBytes + 4;
    const frame = Buffer.allocUnsafe(start + length).fill(0, 0, start);
    frame[0] = FINAL | TEXT;
    frame[1] = MASKED | (lengthBytes === 0 ? length : lengthBytes === 2 ? 126 : 127);
    if (lengthBytes === 2) frame.writeUInt16BE(length, 2);
    if (lengthBytes === 8) frame.writeBigUInt64BE(BigInt(length), 2);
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

  /** Each reader returns the bytes that it used, and sets how many the next one needs. */
  private readUpgrade(data: Buffer): number {
    const end = data.indexOf("\r\n\r\n");
    this.needed = end < 0 ? data.length + 1 : 2;
    if (end < 0) return 0;
    this.upgraded = data.toString("latin1", 0, end).startsWith("HTTP/1.1 101");
    if (this.upgraded) this.listener.opened();
    else this.socket.destroy(new Error("it refused the connection"));
    return end + 4;
  }

  /** The sidecar sends whole text frames: no fragments, no pings. */
  private readFrame(data: Buffer): number {
    const short = data.readUInt8(1);
    const start = short < 126 ? 2 : short === 126 ? 4 : 10;
    this.needed = start;
    if (data.length < start) return 0;
    const length = start === 2 ? short : start === 4 ? data.readUInt16BE(2) : Number(data.readBigUInt64BE(2));
    const end = start + length;
    this.needed = data.length < end ? end : 2;
    if (data.length < end) return 0;
    if (data[0] === (FINAL | TEXT)) this.listener.message(data.toString("utf8", start, end));
    if (data[0] === (FINAL | CLOSE)) this.close();
    return end;
  }
}
