// The bodies of the HTTP API that the console reads. Package wire declares them for the server.

type Child = Node | string | null | false | undefined;

/** A page returns its parts. Its signal ends when it is left, and path is what follows its name in the address. */
type Page = (signal: AbortSignal, path: string[]) => Promise<Child[]>;

interface Session { user: string; administrator: boolean }
interface Sample { time: string; inBytesPerSecond: number; outBytesPerSecond: number; medianMs: number; p99Ms: number }
interface Overview { time: string; samples: Sample[]; lag: number; logBytes: number; tableBytes: number; freeBytes: number; storeBytes: number; catalogBehind: boolean }
interface Partition { start: number; end: number; bytes: number }
interface Config { name: string; value: string; set: boolean; effect: string }
interface Topic { name: string; partitions: number; messages: number; bytes: number; bounds: Partition[]; configs?: Config[] }
interface Bytes { value?: string; valueBase64?: string }
interface Message extends Bytes {
  partition: number; offset: number; timestamp?: string; key?: string; keyBase64?: string;
  headers?: (Bytes & { key: string })[]; decoded?: unknown; decodeError?: string;
}
interface Position { topic: string; partition: number; committed: number; end: number; lag: number }
interface Group { id: string; state: string; lag: number; positions: Position[] }
interface Column { name: string; type: string; path?: string; required?: boolean }
interface Table {
  name: string; topic: string; columns: Column[]; rows: number; bytes: number; files: number; state: string; error?: string;
  tailRows: number; misfits: number; format: string; sortBy?: string[]; partitionBy?: string[]; latest?: boolean;
}
interface Reaction { name: string; topic: string; state: string; error?: string }
interface Job extends Reaction { sql: string; window: string; every: string; next: string; windows: number; rows: number }
interface Trigger extends Reaction { url: string; lag: number; delivered: number; deadLettered: number }
interface Broker {
  id: number; state: string; kafka: string; http: string; rack?: string; version: string;
  connections: number; inBytesPerSecond: number; outBytesPerSecond: number; tailBytes: number; upkeepLagMs: number;
}
interface Cluster { id: string; version: string; brokers: Broker[]; away?: Broker[] }

/** A query's first rows. Each value is its text, or null. */
interface Result { columns: Column[]; rows: (string | null)[][]; more: boolean }

interface JSON {
  parse(text: string, reviver: (key: string, value: unknown, context?: { source?: string }) => unknown): any;
  rawJSON?(text: string): unknown;
}
