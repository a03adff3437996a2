"""A camera on loopback, which can be stopped and started again."""

import base64
import io
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av

from croptally.media.photos import encode_jpeg
from tests.media.clips import encode

FPS = 30


def transport_stream(frames, gop=5):
    """One piece of MPEG-TS for each frame."""
    data = encode(io.BytesIO(), frames, gop=gop, options={"bf": "0"}, format="mpegts").getvalue()
    with av.open(io.BytesIO(data)) as file:
        starts = [packet.pos for packet in file.demux() if packet.size][1:]
    pieces = [data[a:b] for a, b in zip([0, *starts], [*starts, None], strict=True)]
    return pieces, "video/mp2t"


def motion_jpeg(frames):
    head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    pieces = [head % len(jpeg) + jpeg + b"\r\n" for jpeg in map(encode_jpeg, frames)]
    return pieces, "multipart/x-mixed-replace; boundary=next"


class Camera:
    """Sends a piece every frame time, going on from where the last viewer left off."""

    def __init__(self, pieces, content_type, *, login=None, length=None, fps=FPS):
        self.pieces, self.content_type = pieces, content_type
        self.login, self.length, self.fps = login, length, fps
        self.sent = []  # when each piece left
        self.requests = []
        self.port = 0
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/live"

    def start(self):
        self.on = True
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.camera, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.on = False
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server.camera
        camera.requests.append(self.path)
        login = camera.login and f"Basic {base64.b64encode(camera.login.encode()).decode()}"
        if login != self.headers["Authorization"]:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", camera.content_type)
        if camera.length:
            self.send_header("Content-Length", camera.length)
        self.end_headers()
        due = time.perf_counter()
        while camera.on and len(camera.sent) < len(camera.pieces):
            time.sleep(max(0, due - time.perf_counter()))
            due += 1 / camera.fps
            camera.sent.append(time.perf_counter())
            try:
                self.wfile.write(camera.pieces[len(camera.sent) - 1])
            except OSError:
                return

    def log_message(self, *message):
        pass
