#!/usr/bin/env bash
# Installs the real programs that the ignored tests need, and the linters, into $PIM_TEST_PARTS (default ~/.cache/pim-tests).
# What is there already is kept. Needs Debian, micromamba and Python 3.11, and root for the kitty rig.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
parts=${PIM_TEST_PARTS:-$HOME/.cache/pim-tests}
pi_version=1.11.0
model=SmolLM2-135M-Instruct
mkdir -p "$parts"

debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -q
  $as_root apt-get install -qy --no-install-recommends "$@"
}

# from_npm FOLDER NAME@VERSION...
from_npm() {
  local folder=$parts/$1
  shift
  [ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
  PATH=$parts/node/bin:$PATH npm install --silent --ignore-scripts --prefix "$folder" "$@"
  echo "$*" >"$folder/.installed"
}

debian tmux procps strace debootstrap fonts-dejavu-core chromium ffmpeg systemd

[ -x "$parts/node/bin/node" ] || micromamba create -qy -p "$parts/node" -c conda-forge 'nodejs>=22.19'
from_npm pi "@earendil-works/pi-coding-agent@$pi_version"
from_npm lint eslint @eslint/js globals typescript @types/node@22

[ -x "$parts/deny/bin/cargo-deny" ] || micromamba create -qy -p "$parts/deny" -c conda-forge cargo-deny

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

# What only one feature's tests need.
shopt -s nullglob
for script in "$here"/features/*.sh; do
  source "$script"
done
