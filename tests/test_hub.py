from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from cdfkd_lib.detection.config import Architecture
from cdfkd_lib.detection.model.backbone import Backbone
from cdfkd_lib.errors import InputError
from cdfkd_lib.lidar.backbones import create_backbone


@pytest.fixture
def asked_paths(monkeypatch, tmp_path):
    """Of a local mirror that holds no model, and closes each connection."""
    paths = []

    class Empty(BaseHTTPRequestHandler):
        def do_HEAD(self):
            paths.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield paths
        server.shutdown()


@pytest.mark.parametrize(
    "download",
    [
        lambda: Backbone(Architecture(backbone="resnet18.tv_in1k", weights="imagenet"), True),
        lambda: create_backbone("resnet18.tv_in1k", "hub", 64),
    ],
    ids=["detector", "lidar teacher"],
)
def test_a_mirror_is_reached_with_the_timeout_that_mirrors_advise(
    asked_paths, monkeypatch, download
):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    with pytest.raises(InputError, match="Cannot download"):
        download()
    assert "/timm/resnet18.tv_in1k/resolve/main/model.safetensors" in asked_paths
