"""Cameras on loopback, over HTTP and RTSP, which can be stopped and started again."""

import base64
import io
import itertools
import ssl
import struct
import threading
import time
from contextlib import suppress
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler

import av

from croptally.media.photos import encode_jpeg
from tests.media.clips import encode

FPS = 30
SDP = "v=0\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
RTSP = "application/sdp"


def pieces_of(data):
    """One piece of MPEG-TS for each frame."""
    with av.open(io.BytesIO(data)) as file:
        starts = [packet.pos for packet in file.demux() if packet.size][1:]
    return [data[a:b] for a, b in zip([0, *starts], [*starts, None], strict=True)]


def transport_stream(frames):
    data = encode(io.BytesIO(), frames, gop=5, options={"bf": "0"}, format="mpegts")
    return pieces_of(data.getvalue()), "video/mp2t"


def motion_jpeg(frames):
    head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    pieces = [head % len(jpeg) + jpeg + b"\r\n" for jpeg in map(encode_jpeg, frames)]
    return pieces, "multipart/x-mixed-replace; boundary=next"


def rtsp(frames):
    """H.264, one unit to an RTP packet, within the RTSP connection (RFC 6184 and RFC 2326)."""
    data = encode(io.BytesIO(), frames, gop=5, options={"bf": "0"}, format="h264").getvalue()
    sequence = itertools.count()

    def packet(unit, number):
        ends_frame = unit[0] & 31 in (1, 5)
        fields = 0x80, 96 | ends_frame << 7, next(sequence), number * 90_000 // FPS, 1
        return struct.pack(">cBH BBHII", b"$", 0, 12 + len(unit), *fields) + unit

    with av.open(io.BytesIO(data)) as file:
        units = [bytes(each).split(b"\0\0\1")[1:] for each in file.demux() if each.size]
    return [b"".join(packet(unit, n) for unit in each) for n, each in enumerate(units)], RTSP


class Camera:
    """Sends a piece every frame time, going on from where the last viewer left off."""

    def __init__(self, pieces, content_type, *, login=None, length=None, fps=FPS, tls=None):
        self.pieces, self.content_type, self.length, self.fps = pieces, content_type, length, fps
        self.authorization = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        self.sent = []  # when each piece left
        self.requests = []
        self.port, self.tls = 0, tls  # a file with a key and its certificate
        self.start()

    @property
    def url(self):
        return f"{'rtsp' if self.content_type == RTSP else 'http'}://127.0.0.1:{self.port}/live"

    def start(self):
        self.on = True
        handler = _Rtsp if self.content_type == RTSP else _Http
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), handler)
        if self.tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self._server.camera, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.on = False
        self._server.shutdown()
        self._server.server_close()

    def play(self, connection):
        due = time.perf_counter()
        with suppress(OSError):
            while self.on and len(self.sent) < len(self.pieces):
                time.sleep(max(0, due - time.perf_counter()))
                due += 1 / self.fps
                self.sent.append(time.perf_counter())
                connection.write(self.pieces[len(self.sent) - 1])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()


class _Http(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server.camera
        camera.requests.append(self.path)
        if self.headers["Authorization"] != camera.authorization:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", camera.content_type)
        if camera.length:
            self.send_header("Content-Length", camera.length)
        self.end_headers()
        camera.play(self.wfile)

    def log_message(self, *message):
        pass


class _Rtsp(StreamRequestHandler):
    def handle(self):
        camera = self.server.camera
        while request := self.rfile.readline().decode():
            method, headers = request.split()[0], parse_headers(self.rfile)
            allowed = headers["Authorization"] == camera.authorization
            body = SDP if allowed and method == "DESCRIBE" else ""
            lines = [
                "RTSP/1.0 200 OK" if allowed else "RTSP/1.0 401 Unauthorized",
                f"CSeq: {headers['CSeq']}",
                "Session: 1" if allowed else 'WWW-Authenticate: Basic realm="camera"',
                "Transport: RTP/AVP/TCP;unicast;interleaved=0-1",
                f"Content-Length: {len(body)}",
            ]
            self.wfile.write("\r\n".join([*lines, "", body]).encode())
            if allowed and method == "PLAY":
                camera.play(self.wfile)
                return
