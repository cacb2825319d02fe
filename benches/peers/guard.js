// The smallest extension that has a say in every tool call.

/** @param {{on: (event: string, handler: (event: any) => unknown) => void}} pi */
export default (pi) => pi.on("tool_call", ({ input }) => ({ block: /\bsudo\b/.test(input.command) }));
