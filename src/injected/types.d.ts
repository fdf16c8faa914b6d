interface ToolHints {
  readOnlyHint?: boolean;
  consequentialHint?: boolean;
  untrustedContentHint?: boolean;
}

interface ListedTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: object | string;
  outputSchema?: object | string;
  annotations?: ToolHints;
  origin?: string;
  window?: Window;
  source?: Window;
}

interface ToolDefinition extends ListedTool {
  execute(input: any, options: { signal: AbortSignal }): unknown;
}

declare class ModelContext extends EventTarget {
  registerTool(tool: ToolDefinition, options?: { signal?: AbortSignal; exposedTo?: string[] }): Promise<void>;
  getTools(options?: { fromOrigins?: string[] }): Promise<ListedTool[]>;
  executeTool(tool: ListedTool, input: object | string): Promise<unknown>;
}

interface Document {
  modelContext?: ModelContext;
}

interface SubmitEvent {
  agentInvoked?: boolean;
  respondWith(response: Promise<unknown>): void;
}

interface ObserverOptions {
  blockPolyfill: boolean;
  offerRemovedApi: boolean;
  clock: { milliseconds: number; ticks: boolean } | null;
    seed: number | null;
  watchesInput: boolean;
  sockets: SocketOptions;
}

interface SocketOptions {
  stubs: SocketRule[];
  allowedHosts: string[] | null;
}

/** Where nothing may be sent while the harness follows a link or makes a call of its own. */
type WriteGuard = 'everywhere' | { beyondHosts: string[] };

interface SocketRule {
  patterns: { source: string; negated: boolean }[];
  message: string | null;
}

/** One round of settling. */
interface Round {
  /** Milliseconds. With none, only the tasks that are queued get to run. */
  patience: number;
  /** Absence is about to be judged, so an action's long jobs are waited for too. */
  thorough: boolean;
  /** Nothing looks at the page until it is quiet, so an animation need not take its time. */
  skipsAnimations: boolean;
  restored: boolean;
}

interface Cause {
  action: number;
  /** It comes from a long timer or a loop, which settling does not wait for. */
  background: boolean;
  call?: CallTrace;
}

interface CallTrace {
  tool: string;
  changed: boolean;
  answered?: boolean;
  /** The cause of the task in which it began. */
  firstTask?: Cause;
  /** Lists the arguments that the handler has not read. */
  unread?: () => string[];
  /** How often its own work changed the page before it answered. */
  progress: number;
  /** It has shown a control, and so may be waiting for a person. */
  asked?: boolean;
  /** It answered a while ago. */
  overdue: boolean;
  canceled: boolean;
  /** Some of its work has run since the page last changed. */
  resumed: boolean;
}

interface Work {
  label: string;
  action: number;
  began: number;
  loop?: Loop;
  abandoned?: boolean;
  wake?: () => void;
}

/** The timers that one place in the page's code has set. */
interface Loop {
  site: string;
  kind: 'timer' | 'frame' | 'idle';
  runs: number;
  /** After so many runs it counts as endless. */
  repeats: number;
  began: number;
  abandoned?: boolean;
}

type Causes = ReturnType<typeof followCauses>;
type PendingWork = ReturnType<typeof watchPendingWork>;

/** A locator with its templates filled in. */
interface Query {
  role?: string;
  name?: string;
  label?: string;
  css?: string;
  byText?: string;
  placeholder?: string;
  testId?: string;
  hasText?: string;
  exact?: boolean;
  nth?: number;
  within?: Query;
}

interface Point {
  x: number;
  y: number;
}

/** Tells the harness something, if the page's own code caused it. */
type Reporter = (note: string, fields: Record<string, unknown>) => void;

/** The browser's own API, taken before the page could replace it. */
interface NativeApi {
  context: ModelContext;
  getTools: ModelContext['getTools'];
}

/** Declared by src/injected/mod.rs, from the list that scenarios are checked against. */
declare const KNOWN_ROLES: Set<string>;

/** One object store of a database, with its keys and values as packed JSON. */
interface SavedStore {
  name: string;
  keyPath: string | string[] | null;
  autoIncrement: boolean;
  indexes: { name: string; keyPath: string | string[]; unique: boolean; multiEntry: boolean }[];
  /** Each key and value, as `pack` gives them. */
  records: { name: string; value: string }[];
  isWhole: boolean;
}

/** What is put into an origin's storage before a run. */
interface SavedSession {
  items: { name: string; value: string }[];
  more: {
    sessionStorage: { name: string; value: string }[];
    databases: { name: string; version: number; stores: SavedStore[] }[];
  } | null;
}
