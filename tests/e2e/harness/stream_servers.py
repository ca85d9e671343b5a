"""Servers for streams: python3-websockets, python3-grpcio, and WebSocket frames written by hand."""

import asyncio
import base64
import hashlib
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import websockets
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


class WebSocketServer:
    """Runs `async handler(socket)` for each client, and keeps the code with which each closed."""

    def __init__(self, handler, **options):
        self.close_codes, self._loop = [], asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

        async def serve(socket):
            try:
                await handler(socket)
            except websockets.ConnectionClosed:
                pass
            await socket.close()
            self.close_codes.append(socket.close_code)

        async def start():
            return await websockets.serve(serve, "127.0.0.1", 0, max_size=None, **options)

        self._server = asyncio.run_coroutine_threadsafe(start(), self._loop).result()
        self.port = next(iter(self._server.sockets)).getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        async def stop():
            self._server.close()
            await self._server.wait_closed()

        asyncio.run_coroutine_threadsafe(stop(), self._loop).result(30)
        self._loop.call_soon_threadsafe(self._loop.stop)


def handshake(headers, extra=b""):
    digest = hashlib.sha1(headers["sec-websocket-key"].encode()
                          + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest()
    return (b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: WebSocket\r\nConnection: a, Upgrade\r\n"
            b"Sec-WebSocket-Accept: " + base64.b64encode(digest) + b"\r\n" + extra + b"\r\n")


def frame(first_byte, payload=b""):
    if len(payload) < 126:
        return bytes([first_byte, len(payload)]) + payload
    return bytes([first_byte, 127]) + len(payload).to_bytes(8, "big") + payload


def send_bytewise(client, data):
    for byte in data:
        client.sendall(bytes([byte]))
        time.sleep(0.001)


def read_to_end(client):
    return b"".join(iter(lambda: client.recv(65536), b""))


NOTES_PROTO = """
syntax = "proto3";
package test;
message Note { string text = 1; int64 number = 2; }
service Notes {
  rpc Echo(Note) returns (Note);
  rpc Count(Note) returns (stream Note);
  rpc Sum(stream Note) returns (Note);
  rpc Chat(stream Note) returns (stream Note);
  rpc Missing(stream Note) returns (stream Note);
}
"""


class NotesServer:
    """NOTES_PROTO, but for Missing. A note whose text names a status ends the call with that."""

    def __init__(self, directory, **options):
        (directory / "notes.proto").write_text(NOTES_PROTO)
        subprocess.run(["protoc", "-o", "notes.pb", "notes.proto"], cwd=directory, check=True)
        pool = descriptor_pool.DescriptorPool()
        pool.Add(descriptor_pb2.FileDescriptorSet.FromString(
            (directory / "notes.pb").read_bytes()).file[0])
        self.Note = message_factory.MessageFactory(pool).GetPrototype(
            pool.FindMessageTypeByName("test.Note"))
        self.calls, self.notes = [], []
        codec = self.Note.FromString, self.Note.SerializeToString
        self._server = grpc.server(ThreadPoolExecutor(16), **options)
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test.Notes", {
            "Echo": grpc.unary_unary_rpc_method_handler(self._echo, *codec),
            "Count": grpc.unary_stream_rpc_method_handler(self._count, *codec),
            "Sum": grpc.stream_unary_rpc_method_handler(self._sum, *codec),
            "Chat": grpc.stream_stream_rpc_method_handler(self._chat, *codec),
        })])
        self.url = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def _begin(self, context):
        self.calls.append((dict(context.invocation_metadata()), context.time_remaining()))
        context.set_trailing_metadata([("served-by", "notes")])

    def _take(self, note, context):
        self.notes.append(note)
        if note.text in grpc.StatusCode.__members__:
            context.abort(grpc.StatusCode[note.text], "no such nöte")
        while note.text == "hang" and context.is_active():
            time.sleep(0.01)
        return note

    def _echo(self, note, context):
        self._begin(context)
        return self._take(note, context)

    def _count(self, note, context):
        self._begin(context)
        for number in range(1, note.number + 1):
            yield self.Note(number=number)
        self._take(note, context)

    def _sum(self, notes, context):
        self._begin(context)
        return self.Note(number=sum(self._take(note, context).number for note in notes))

    def _chat(self, notes, context):
        self._begin(context)
        for note in notes:
            yield self._take(note, context)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.stop(0).wait()
