# shellcheck shell=bash
# Harbor needs a newer Python than the other parts, so its adapter has a mypy of its own.
debian bubblewrap
[ -x "$parts/harbor/bin/pip" ] || micromamba create -qy -p "$parts/harbor" -c conda-forge python=3.13 pip
"$parts/harbor/bin/pip" install -q harbor==0.26.0 "mypy==2.5.*"
