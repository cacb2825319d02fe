"""Times `pim memory search` over ten years of daily logs, process start included. Fails if a median passes 50 ms."""

import argparse
import datetime
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_MS = 50
DAYS = 3653
LINES_A_DAY = 30
ENGLISH = (
    "the a to of and fixed added deploy cache test build server client token parser query index release branch "
    "review timeout retry schema migration latency session config worker queue"
)
CHINESE = "数据库 迁移 服务器 部署 缓存 测试 发布 修复 配置 超时 队列 索引"
# Each query, and what its best result must hold.
QUERIES = {
    "quokka handshake": "The quokka handshake",
    "the cache migration": "the cache migration",
    "数据库迁移": "数据库迁移",
    "zürich": "Zürich",
    "xylophone": "Nothing in memory",
}


def write_logs(folder: Path) -> int:
    chance, english, chinese = random.Random(1), ENGLISH.split(), CHINESE.split()
    folder.mkdir(parents=True)
    size = 0
    for day in range(DAYS):
        date = datetime.date(2017, 1, 1) + datetime.timedelta(days=day)
        lines = [
            "".join(chance.choices(chinese, k=10)) if line % 5 == 4 else " ".join(chance.choices(english, k=12))
            for line in range(LINES_A_DAY)
        ]
        if day == 100:
            lines.append("The quokka handshake failed in Zürich")
        text = f"<!-- {date} 10:00:00 [0123abcd] -->\n" + "\n".join(lines)
        size += (folder / f"{date}.md").write_bytes(text.encode())
    return size


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pim", type=Path, default=Path("target/release/pim"))
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    slowest = 0.0
    with tempfile.TemporaryDirectory() as home:
        size = write_logs(Path(home, ".pi/agent/memory/daily"))
        print(f"{DAYS} logs, {size / 1e6:.1f} MB")
        for query, expected in QUERIES.items():
            command = [str(options.pim.resolve()), "memory", "search", query]
            times = []
            for _ in range(options.runs):
                start = time.perf_counter()
                found = subprocess.check_output(command, cwd=home, env={"HOME": home, "PI_OFFLINE": "1"})
                times.append((time.perf_counter() - start) * 1000)
                if expected not in found.decode():
                    sys.exit(f"{query!r} did not find {expected!r}")
            slowest = max(slowest, statistics.median(times))
            print(f"{statistics.median(times):7.1f} ms  {query}")
    return int(slowest > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
