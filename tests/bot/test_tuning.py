import asyncio
import socket

from bot import tuning


async def test_a_socket_is_read_in_small_pieces():
    """It rests on a private name of asyncio's. Without it, the heap grows on PostgreSQL."""
    tuning.tune()
    loop = asyncio.get_running_loop()
    first_piece = loop.create_future()

    class Receiver(asyncio.Protocol):
        def data_received(self, data):
            first_piece.set_result(data)
            transport.close()

    ours, theirs = socket.socketpair()
    with theirs:
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4 * tuning.SOCKET_READ_BYTES)
        transport, _ = await loop.create_connection(Receiver, sock=ours)
        theirs.sendall(bytes(2 * tuning.SOCKET_READ_BYTES))
        assert len(await first_piece) == tuning.SOCKET_READ_BYTES
