"""The process that owns the Edge shards: `python -m rescind.index.edge_process FOLDER SOCKET`."""

import asyncio
import sys
from pathlib import Path

from rescind import processes, rpc
from rescind.index.edge import EdgeIndex


async def serve(folder: Path, socket: Path) -> None:
    await (await rpc.serve_methods(socket, EdgeIndex(folder))).serve_forever()


if __name__ == "__main__":
    processes.end_with_parent()
    asyncio.run(serve(*map(Path, sys.argv[1:])))
