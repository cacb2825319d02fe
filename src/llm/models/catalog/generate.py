#!/usr/bin/env python3
"""Write the built-in catalogue, `data/` and `providers.rs`, from an installed Pi.

Usage: generate.py NODE_MODULES/@earendil-works

Needs `node` on PATH. The data is Pi's, under the MIT licence: see LICENSE-THIRD-PARTY.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import TypedDict

HERE = Path(__file__).parent

NATIVE_FORMATS = {
    "anthropic-messages",
    "azure-openai-responses",
    "google-generative-ai",
    "openai-codex-responses",
    "openai-completions",
    "openai-responses",
}

QUERY = """
const all = await import("./pi-ai/dist/providers/all.js");
const { findEnvKeys } = await import("./pi-ai/dist/env-api-keys.js");
const { defaultModelPerProvider } = await import("./pi-coding-agent/dist/core/model-resolver.js");
const everyVariableSet = new Proxy({}, { get: () => "set" });
console.log(JSON.stringify({
  generatedAt: all.getBuiltinModelDataGeneratedAt(),
  defaults: defaultModelPerProvider,
  providers: [...all.builtinProviders(), all.googleAiUltraProvider({})].map((provider) => ({
    id: provider.id,
    name: provider.name,
    variables: findEnvKeys(provider.id, everyVariableSet) ?? [],
    subscription: provider.auth.oauth ? provider.auth.oauth.loginLabel ?? `Sign in with ${provider.auth.oauth.name}` : null,
    models: provider.getModels(),
  })),
}));
"""

Model = dict[str, object]


class Provider(TypedDict):
    id: str
    name: str
    variables: list[str]
    subscription: str | None
    models: list[Model]


class Catalogue(TypedDict):
    generatedAt: int
    defaults: dict[str, str]
    providers: list[Provider]


def ask_pi(packages: Path) -> Catalogue:
    command = ["node", "--input-type=module", "--eval", QUERY]
    answer = subprocess.run(command, cwd=packages, check=True, stdout=subprocess.PIPE)
    catalogue: Catalogue = json.loads(answer.stdout)
    return catalogue


def model_line(model: Model) -> str:
    """One model as JSON. The id comes first, so that pim finds a line without parsing the others."""
    kept = {"id": model["id"]} | {name: model[name] for name in model if name != "provider"}
    return json.dumps(kept, separators=(",", ":"), ensure_ascii=False) + "\n"


def table_row(provider: Provider, default_model: str) -> str:
    fields = {
        "id": json.dumps(provider["id"]),
        "name": json.dumps(provider["name"]),
        "key_variables": "&" + json.dumps(provider["variables"]),
        "default_model": json.dumps(default_model),
        "subscription": f"Some({json.dumps(provider['subscription'])})" if provider["subscription"] else "None",
        "native": json.dumps(any(model["api"] in NATIVE_FORMATS for model in provider["models"])),
        "lines": f'include_str!("data/{provider["id"]}.jsonl")',
    }
    return "    BuiltIn { " + ", ".join(f"{name}: {value}" for name, value in fields.items()) + " },\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, help="the folder that holds pi-ai and pi-coding-agent")
    catalogue = ask_pi(parser.parse_args().packages)
    defaults = catalogue["defaults"]
    providers = [provider for provider in catalogue["providers"] if provider["models"]]
    providers.sort(key=lambda provider: list(defaults).index(provider["id"]))

    for stale in HERE.glob("data/*.jsonl"):
        stale.unlink()
    for provider in providers:
        lines = "".join(map(model_line, provider["models"]))
        (HERE / "data" / f"{provider['id']}.jsonl").write_text(lines, encoding="utf-8")

    rows = "".join(table_row(provider, defaults[provider["id"]]) for provider in providers)
    (HERE / "providers.rs").write_text(
        "//! The built-in providers. Written by `generate.py`: run that instead of editing this.\n\n"
        "use super::BuiltIn;\n\n"
        "/// When the data was collected, in milliseconds since the Unix epoch.\n"
        f"pub const GENERATED_AT: i64 = {catalogue['generatedAt']:_};\n\n"
        "/// In the order in which a default model is looked for.\n"
        "#[rustfmt::skip]\n"
        f"pub static PROVIDERS: &[BuiltIn] = &[\n{rows}];\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
