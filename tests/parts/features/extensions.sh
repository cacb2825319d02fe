# Bun, Pi's examples beside their dependencies, and the third-party packages that are compared under Pi and pim.
from_npm bun bun@1.5.0
mkdir -p "$parts/bun/bin"
ln -sf "$(ls -d "$parts"/bun/node_modules/@oven/bun-*/bin/bun | head -n 1)" "$parts/bun/bin/bun"
from_npm examples ms@2.1.3 @earendil-works/gondolin@0.14.0 @anthropic-ai/sdk@0.52.0
cp -r "$parts/pi/node_modules/@earendil-works/pi-coding-agent/examples/extensions" "$parts/examples/"
npm_config_legacy_peer_deps=true from_npm third-party pi-subagents@0.88.1 pi-web-access@0.48.0 pi-mcp-adapter@2.36.0 \
  @aliou/pi-processes@0.12.0 @lebronj/pi-suite@0.1.42 pi-mermaid@0.3.0 pi-aliases@1.0.7 \
  pi-system-theme@0.5.0 @agentuity/pi@2.0.21
