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
  annotations?: ToolHints;
  origin?: string;
  window?: Window;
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
}

/** Tells the harness something, if the page's own code caused it. */
type Reporter = (note: string, fields: Record<string, unknown>) => void;

/** The browser's own API, taken before the page could replace it. */
interface NativeApi {
  context: ModelContext;
  getTools: ModelContext['getTools'];
}
