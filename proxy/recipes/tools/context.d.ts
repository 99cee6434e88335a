/** What these tools use of a module's `ctx`. A published version gets the whole declaration. */
interface Context {
  fetch(path: string, init?: RequestInit & { host?: string }): Promise<Response>;
}
