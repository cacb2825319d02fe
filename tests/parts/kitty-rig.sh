#!/usr/bin/env bash
# Real kitty -> ssh -> tmux -> COMMAND on a virtual screen. Needs root and debootstrap.
#   setup                 build the Debian trixie folder that holds kitty (once)
#   start COMMAND...      run COMMAND on this machine's own files, in the current folder
#   clip FILE [MIME]      put FILE on kitty's clipboard (default image/png)
#   keys KEY...           press keys by their xdotool names: ctrl+v Return
#   type TEXT             type TEXT
#   text                  print kitty's screen as text
#   screenshot OUT.png
#   tmux ARGS...          talk to the rig's tmux server
#   stop
# It all lives in $PIM_TEST_PARTS/kitty (default ~/.cache/pim-tests/kitty), and one runs at a time. start also reads:
#   RIG_TMUX   trixie (default), none, or the path of a tmux
#   RIG_TMUX_CONF   default "set -g allow-passthrough on"
#   RIG_CLIP   ask (default, as in kitty), allow or deny clipboard reads
#   RIG_PORT   sshd's loopback port (default 22522)
set -euo pipefail
self=$(realpath "$0")
root=$(realpath -m "${PIM_TEST_PARTS:-$HOME/.cache/pim-tests}/kitty/root")
run=$root/run/rig # /run/rig when seen from inside

die() { echo "kitty-rig: $*" >&2; exit 1; }
running() { [ -f "$run/pid" ] && grep -qsaF "$run/pid" "/proc/$(<"$run/pid")/cmdline"; }
await() { for _ in {1..300}; do "$@" &>/dev/null && return; sleep 0.1; done; return 1; }
inside() { env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin DISPLAY=":$(cat "$run/display" 2>/dev/null)" "$(command -v chroot)" "$root" "$@"; }
# Join the rig's namespaces, so that whatever this starts ends with the rig.
join() {
  running || die "not running"
  nsenter --mount="/proc/$(<"$run/pid")/ns/mnt" --pid="/proc/$(<"$run/pid")/ns/pid_for_children" --wd="$PWD" "$@"
}
x() { join "$self" _inside "$@"; }

verb=${1:-help}; shift || true
case $verb in
setup)
  [ -f "$root/.ready" ] && exit
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p "$root"
  unshare --mount debootstrap --variant=minbase trixie "$root" $mirror
  DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --mount-proc="$root/proc" \
    chroot "$root" apt-get install -y --no-install-recommends kitty tmux xvfb xclip xdotool \
    openssh-client openssh-server imagemagick fonts-dejavu-core \
    libgl1 libgl1-mesa-dri libglx-mesa0 libegl1 libxcursor1 libxrandr2 libxi6 libxinerama1
  touch "$root/.ready" ;;

start)
  [ -f "$root/.ready" ] || die "run setup first"
  [ $# -gt 0 ] || die "start needs a command"
  running && die "already running"
  rm -rf "$run"; mkdir -p -m 700 "$run"; mkdir -p "$run/home" "$root/host" "$root/run/sshd"
  case ${RIG_TMUX:-trixie} in
    trixie) lib=$(echo "$root"/usr/lib/*-linux-gnu)
            tmux=("$lib"/ld-linux*.so.? --library-path "$lib" "$root/usr/bin/tmux") ;;
    *) tmux=("$RIG_TMUX") ;;
  esac
  tmux+=(-u -S "$run/tmux.sock" -f "$run/tmux.conf")
  echo "${RIG_TMUX_CONF-set -g allow-passthrough on}" >"$run/tmux.conf"
  echo "exec ${tmux[*]@Q} \"\$@\"" >"$run/tmux"
  echo "${*@Q}; echo \"[exit \$?]\"; exec sleep infinity" >"$run/app"
  launch=(bash "$run/app")
  [ "${RIG_TMUX:-}" = none ] || launch=(bash "$run/tmux" new-session "${launch[@]}")
  # ncurses builds file an entry under its first letter, or under that letter in hex.
  for d in x 78; do install -Dt "$run/terminfo/$d" "$root/usr/share/terminfo/x/xterm-kitty"; done
  cat >"$run/login" <<END
export HOME=${run@Q}/home LANG=C.UTF-8 PATH=${PATH@Q} TERMINFO_DIRS=${run@Q}/terminfo:
cd ${PWD@Q} && touch ${run@Q}/up && exec ${launch[*]@Q}
END
  # Private mount and pid namespaces: when their first process ends, nothing is left.
  setsid unshare --mount --pid --fork --kill-child --mount-proc "$self" _init "$run/pid" </dev/null &>"$run/log" &
  echo $! >"$run/pid"
  await test -f "$run/up" || { cat "$run/log" >&2; "$self" stop; die "did not come up"; }
  x timeout 20 xdotool search --sync --onlyvisible --class kitty windowfocus --sync ;;

_init)
  mount --rbind / "$root/host"; mount --rbind /dev "$root/dev"; mount -t proc proc "$root/proc"
  mount -t tmpfs tmpfs "$root/tmp"
  inside Xvfb -displayfd 3 -nolisten tcp -noreset -screen 0 1000x700x24 3>"$run/display" &
  port=${RIG_PORT:-22522}
  for key in host user; do inside ssh-keygen -q -t ed25519 -N '' -f /run/rig/$key; done
  echo "[127.0.0.1]:$port $(<"$run/host.pub")" >"$run/known"
  inside /usr/sbin/sshd -D -e -f /dev/null -h /run/rig/host -o ListenAddress="127.0.0.1:$port" \
    -o AuthorizedKeysFile=/run/rig/user.pub -o AuthenticationMethods=publickey -o PidFile=/run/rig/sshd.pid &
  await test -s "$run/display"; await test -s "$run/sshd.pid"
  case ${RIG_CLIP:-ask} in ask) read=read-clipboard-ask ;; allow) read=read-clipboard ;; *) read= ;; esac
  inside kitty --config NONE --listen-on unix:/run/rig/kitty.sock -o allow_remote_control=socket-only \
    -o "clipboard_control=write-clipboard $read" -o remember_window_size=no \
    -o initial_window_width=1000 -o initial_window_height=700 -o cursor_blink_interval=0 \
    ssh -t -F none -i /run/rig/user -o UserKnownHostsFile=/run/rig/known -o BatchMode=yes -p "$port" \
    root@127.0.0.1 "exec /usr/sbin/chroot /host bash ${run@Q}/login" ;;
_inside) inside "$@" ;;

clip)
  # xclip returns before it owns the clipboard.
  type=${2:-image/png}
  is_offered() { x xclip -selection clipboard -o -t TARGETS | grep -x "$type"; }
  x xclip -selection clipboard -t "$type" <"$1" &>/dev/null && await is_offered || die "clip failed" ;;
keys) x xdotool key "$@" ;;
type) x xdotool type -- "$1" ;;
text) x kitten @ --to unix:/run/rig/kitty.sock get-text ;;
screenshot) x import -window root png:- >"$1" ;;
tmux) join bash "$run/tmux" "$@" ;;
stop)
  running || exit 0
  pid=$(<"$run/pid")
  kill -KILL $(<"/proc/$pid/task/$pid/children")
  await test ! -e "/proc/$pid/ns/mnt" ;;
*) sed -n '2,/^set /s/^# \?//p' "$self"; exit 2 ;;
esac
