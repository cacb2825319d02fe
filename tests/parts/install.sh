#!/usr/bin/env bash
# Installs the real programs that the ignored tests need, and the linters, into $PIM_TEST_PARTS (default ~/.cache/pim-tests).
# What is there already is kept. Needs Debian, micromamba and Python 3.11, and root for the kitty rig.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
parts=${PIM_TEST_PARTS:-$HOME/.cache/pim-tests}
pi_version=1.11.0
model=SmolLM2-135M-Instruct
mkdir -p "$parts"

packages=(tmux procps debootstrap fonts-dejavu-core)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -q
  $as_root apt-get install -qy "${packages[@]}"
fi

[ -x "$parts/node/bin/node" ] || micromamba create -qy -p "$parts/node" -c conda-forge 'nodejs>=22.19'
if ! grep -qs "\"version\": \"$pi_version\"" "$parts/pi/node_modules/@earendil-works/pi-coding-agent/package.json"; then
  PATH=$parts/node/bin:$PATH npm install --silent --ignore-scripts --prefix "$parts/pi" \
    "@earendil-works/pi-coding-agent@$pi_version"
fi
[ -d "$parts/lint/node_modules/globals" ] ||
  PATH=$parts/node/bin:$PATH npm install --silent --ignore-scripts --prefix "$parts/lint" eslint @eslint/js globals

[ -x "$parts/python/bin/pip" ] || python3 -m venv "$parts/python"
"$parts/python/bin/pip" install -q "ruff==0.17.*" "mypy==2.5.*" gguf huggingface_hub

[ -x "$parts/llama/env/bin/llama-server" ] || micromamba create -qy -p "$parts/llama/env" -c conda-forge llama.cpp
if [ ! -f "$parts/llama/$model.gguf" ]; then
  HF_HUB_CACHE=$parts/llama/download "$parts/python/bin/python" "$here/smollm_to_gguf.py" \
    "HuggingFaceTB/$model" "$parts/llama/$model.part"
  mv "$parts/llama/$model.part" "$parts/llama/$model.gguf"
  rm -rf "$parts/llama/download"
fi

PIM_TEST_PARTS=$parts "$here/kitty-rig.sh" setup
