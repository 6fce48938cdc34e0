import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import type { ChatResult } from "@langchain/core/outputs";
import { createDeepAgent } from "deepagents";
import type { SnapfsBackend } from "snapfs/deepagents";

export type Call = [tool: string, args: Record<string, unknown>];

/** A model that answers each request with the next calls of its script. */
class ScriptedModel extends BaseChatModel {
  #made = 0;

  constructor(private readonly script: Call[][]) {
    super({});
  }

  _llmType(): string {
    return "scripted";
  }

  override bindTools(): this {
    return this;
  }

  async _generate(): Promise<ChatResult> {
    const tool_calls = (this.script.shift() ?? []).map(([name, args]) => ({ name, args, id: `call${this.#made++}` }));
    return { generations: [{ text: "", message: new AIMessage({ content: "Working.", tool_calls }) }] };
  }
}

/** Runs an agent through a script, and returns what its model was told of each call. */
export async function play(backend: SnapfsBackend, ...script: Call[][]): Promise<string[]> {
  const agent = createDeepAgent({ model: new ScriptedModel(script), backend });
  const { messages } = await agent.invoke({ messages: [{ role: "user", content: "Raise the price." }] });
  return messages.filter((message) => ToolMessage.isInstance(message)).map((message) => message.text);
}
