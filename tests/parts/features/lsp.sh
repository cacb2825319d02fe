# shellcheck shell=bash
from_npm lsp typescript-language-server@6.1.0 typescript@5.9.3 pyright@1.1.414
