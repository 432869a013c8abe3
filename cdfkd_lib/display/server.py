"""A Jupyter server extension, which installing cdfkd switches on in its environment.

An upload travels as one websocket message. Past 10 MiB, which a camera's JPEG can exceed, the
server by default drops the connection without a word.
"""

from typing import Any

MAX_UPLOAD_BYTES = 2**28


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.web_app.settings.setdefault("websocket_max_message_size", MAX_UPLOAD_BYTES)
