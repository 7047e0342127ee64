"""A relay on loopback in front of a server, which can cut one process off."""

import asyncio
import threading
from contextlib import suppress

import psutil


class Wire:
    def __init__(self, port):
        self._port, self._cut, self._open, self._frozen = port, None, {}, set()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._relay, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def cut(self, process, silently):
        """Silently, its bytes stop in both directions. Otherwise its connections are also reset."""
        self._cut = (process, silently, self._ports(process))
        if not silently:
            for port in self._cut[2] & self._open.keys():
                self._loop.call_soon_threadsafe(self._open[port].transport.abort)

    def freeze(self):
        """The connections that are open now fall silent for good, as behind a firewall that has forgotten them."""
        self._frozen = set(self._open)

    def mend(self):
        self._cut = None

    def _ports(self, process):
        with suppress(psutil.Error):
            return {
                one.laddr.port for one in process.net_connections("tcp") if one.raddr and one.raddr.port == self.port
            }
        return set()

    async def _relay(self, reader, writer):
        port = writer.get_extra_info("peername")[1]
        if (cut := self._cut) and port in self._ports(cut[0]):
            cut[2].add(port)
            if not cut[1]:
                return writer.close()
        self._open[port] = writer
        try:
            back, forth = await asyncio.open_connection("127.0.0.1", self._port)
            await asyncio.gather(self._pump(port, reader, forth), self._pump(port, back, writer))
        except OSError:
            writer.close()
        finally:
            self._open.pop(port, None)

    async def _pump(self, port, reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                while port in self._frozen or (self._cut and port in self._cut[2]):
                    await asyncio.sleep(0.02)
                writer.write(data)
        writer.close()
